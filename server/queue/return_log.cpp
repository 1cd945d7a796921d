#include "server/queue/return_log.hpp"

namespace warren::server {

void ReturnLog::inherit(cluster::MessageId marker, const std::vector<Return>& returns, const cluster::IdSet& held) {
  for (const Return& entry : returns) {
    if (held.contains(entry.id)) list(entry, marker);
  }
  if (!current_entries_.contains(marker)) spent_.add(marker);
}

std::uint32_t ReturnLog::deliveries_of(cluster::MessageId id) const {
  const auto found = latest_.find(id);
  return found == latest_.end() ? 0 : found->second.entry.deliveries;
}

std::vector<Return> ReturnLog::latest() const {
  std::vector<Return> entries;
  entries.reserve(latest_.size());
  for (const auto& [id, listed] : latest_) entries.push_back(listed.entry);
  return entries;
}

void ReturnLog::write(cluster::Master& master, WallTime now) {
  if (unwritten_.empty()) return;
  for (const Return& entry : unwritten_) list(entry, master.next_id());
  master.append({message_of(std::exchange(unwritten_, {}), now, true)});
}

void ReturnLog::forget(cluster::MessageId id) {
  const auto found = latest_.find(id);
  if (found == latest_.end()) return;
  release(found->second.marker);
  latest_.erase(found);
}

void ReturnLog::forget(const cluster::IdSet& ids) {
  for (const Return& entry : latest()) {
    if (ids.contains(entry.id)) forget(entry.id);
  }
}

void ReturnLog::list(const Return& entry, cluster::MessageId marker) {
  ++current_entries_[marker];
  forget(entry.id);
  latest_.emplace(entry.id, Listed{entry, marker});
}

void ReturnLog::release(cluster::MessageId marker) {
  const auto found = current_entries_.find(marker);
  if (--found->second > 0) return;
  current_entries_.erase(found);
  spent_.add(marker);
}

}  // namespace warren::server
