#include "server/queue/link/stream_readers.hpp"

#include <algorithm>
#include <utility>

namespace warren::server {

StreamReaders::StreamReaders(LinkParts& parts, QueueId id, const QueuePtr& queue, Link link)
    : parts_(parts),
      stream_{id, queue},
      link_(std::move(link)),
      next_wakes_(parts.context.executor),
      retire_(parts.context.executor, [this] { retire(); }) {}

void StreamReaders::add(ClientId client, const ConsumerState& consumer) {
  do {
    last_number_ = last_number_.next();
  } while (readers_.contains(last_number_));  // The numbers wrap.
  readers_.try_emplace(last_number_, parts_, stream_, client, consumer, last_number_, [this, number = last_number_] {
    changed_.push_back(number);
    link_.flush();
  });
  running_.emplace(consumer.id, last_number_);
  if (unwoken_ > 0) ++unwoken_;
}

StreamReader* StreamReaders::find(ConsumerId consumer) {
  const auto number = running_.find(consumer);
  const auto reader = number == running_.end() ? readers_.end() : readers_.find(number->second);
  return reader == readers_.end() ? nullptr : &reader->second;
}

void StreamReaders::stop(ConsumerId consumer) {
  StreamReader* reader = find(consumer);
  const auto number = running_.extract(consumer);
  if (!reader) return;
  reader->stop();
  retire_if_finished(number.mapped(), *reader);
}

void StreamReaders::settle(cluster::MessageId delivery, Disposition disposition) {
  const auto reader = readers_.find(delivery.epoch);
  if (reader == readers_.end() || reader->second.is_finished()) return;
  reader->second.settle(delivery, disposition);
  retire_if_finished(reader->first, reader->second);
}

void StreamReaders::retire_if_finished(Epoch number, const StreamReader& reader) {
  if (!reader.is_finished()) return;
  finished_.push_back(number);
  retire_.request();
}

// A named reader stays until its last report is safe, since a new master would have to be sent it again.
void StreamReaders::retire() {
  for (const Epoch number : std::exchange(finished_, {})) {
    const auto reader = readers_.find(number);
    if (reader == readers_.end()) continue;
    if (reader->second.is_named()) {
      link_.sync([this, number] { readers_.erase(number); });
    } else {
      readers_.erase(reader);
    }
  }
  link_.flush();  // The link may have become idle.
}

void StreamReaders::on_readable(NodeId master, Epoch epoch, cluster::MessageId through) {
  const bool new_master = epoch != stream_.epoch;
  stream_.master = master;
  stream_.epoch = epoch;
  stream_.through = through;
  new_master ? on_interrupted() : wake_all();
}

void StreamReaders::wake_all() {
  unwoken_ = readers_.size();
  if (!next_wakes_.pending()) wake_some();
}

// Each reader that wakes fetches a page, so very many of them take turns with the loop's other work.
void StreamReaders::wake_some() {
  constexpr std::size_t most_at_once = 1000;
  unwoken_ = std::min(unwoken_, readers_.size());
  auto next = readers_.upper_bound(woken_last_);
  for (std::size_t woken = 0; woken < most_at_once && unwoken_ > 0; ++woken, --unwoken_, ++next) {
    if (next == readers_.end()) next = readers_.begin();
    woken_last_ = next->first;
    next->second.wake();
  }
  if (unwoken_ > 0) next_wakes_.start(1ms, [this] { wake_some(); });
}

void StreamReaders::on_interrupted() {
  for (auto& [number, reader] : readers_) reader.on_interrupted();
  wake_all();
}

std::vector<StreamProgress> StreamReaders::take_progress() {
  std::vector<StreamProgress> reports;
  for (const Epoch number : changed_) {
    if (const auto reader = readers_.find(number); reader != readers_.end())
      reports.push_back(reader->second.take_progress());
  }
  changed_.clear();
  return reports;
}

}  // namespace warren::server
