#include "cluster/storage/background/occupancy.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {

Occupancy::Occupancy(Inventory& inventory) : inventory_(inventory) {
  for (const auto& [queue, index] : inventory.queues) {
    edited_.insert(edited_.end(), queue);
    for (const auto& [file, share] : index.shares()) files_[file].queues.push_back(queue);
  }
}

QueueIndex& Occupancy::edit(QueueId queue) {
  QueueIndex& index = inventory_.queues[queue];
  if (changed_) changed_->insert(queue);
  if (!edited_.insert(queue).second) return index;
  for (const auto& [id, share] : index.shares()) {
    File& file = files_.at(id);
    file.usage -= share.usage;
    file.parts -= share.parts;
  }
  return index;
}

void Occupancy::place(QueueId queue, Extent extent) {
  QueueIndex& index = edit(queue);
  if (!index.shares().contains(extent.file)) files_[extent.file].queues.push_back(queue);
  index.place(std::move(extent));
}

void Occupancy::erase(QueueId queue) {
  edit(queue);
  edited_.erase(queue);
  inventory_.queues.erase(queue);
}

const Occupancy::Files& Occupancy::measure() {
  for (const QueueId queue : std::exchange(edited_, {})) {
    QueueIndex& index = inventory_.queues.at(queue);
    index.sweep();
    count(index);
    if (index.blank()) erase(queue);
  }
  std::erase_if(files_, [](const auto& entry) { return entry.second.parts == 0; });
  return files_;
}

void Occupancy::count(const QueueIndex& index) {
  for (const auto& [id, share] : index.shares()) {
    File& file = files_.at(id);
    file.usage += share.usage;
    file.parts += share.parts;
  }
}

std::vector<QueueId> Occupancy::queues_in(const std::set<FileId>& files) const {
  std::vector<QueueId> queues;
  for (const FileId id : files) {
    const auto file = files_.find(id);
    if (file != files_.end()) queues.insert(queues.end(), file->second.queues.begin(), file->second.queues.end());
  }
  std::ranges::sort(queues);
  queues.erase(std::ranges::unique(queues).begin(), queues.end());
  std::erase_if(queues, [this](QueueId queue) { return !inventory_.queues.contains(queue); });
  return queues;
}

std::optional<std::set<QueueId>> Occupancy::take_changed() { return std::exchange(changed_, std::set<QueueId>()); }

}  // namespace warren::cluster
