#include "server/queue/messages/requeue_log.hpp"

namespace warren::server {

void RequeueLog::inherit(cluster::MessageId marker, const std::vector<RequeueRecord>& requeues,
                         const cluster::IdSet& held) {
  for (const RequeueRecord& entry : requeues) {
    if (held.contains(entry.id)) list(entry, marker);
  }
  if (!current_entries_.contains(marker)) obsolete_.add(marker);
}

std::uint32_t RequeueLog::deliveries_of(cluster::MessageId id) const {
  const auto found = latest_.find(id);
  return found == latest_.end() ? 0 : found->second.entry.deliveries;
}

std::vector<RequeueRecord> RequeueLog::latest() const {
  std::vector<RequeueRecord> entries;
  entries.reserve(latest_.size());
  for (const auto& [id, listed] : latest_) entries.push_back(listed.entry);
  return entries;
}

void RequeueLog::write(cluster::Master& master, WallTime now) {
  if (unwritten_.empty()) return;
  for (const RequeueRecord& entry : unwritten_) list(entry, master.next_id());
  master.append({message_of(std::exchange(unwritten_, {}), now, true)});
}

void RequeueLog::forget(cluster::MessageId id) {
  const auto found = latest_.find(id);
  if (found == latest_.end()) return;
  release(found->second.marker);
  latest_.erase(found);
}

void RequeueLog::forget(const cluster::IdSet& ids) {
  for (const RequeueRecord& entry : latest()) {
    if (ids.contains(entry.id)) forget(entry.id);
  }
}

void RequeueLog::list(const RequeueRecord& entry, cluster::MessageId marker) {
  ++current_entries_[marker];
  forget(entry.id);
  latest_.emplace(entry.id, Listed{entry, marker});
}

void RequeueLog::release(cluster::MessageId marker) {
  const auto found = current_entries_.find(marker);
  if (--found->second > 0) return;
  current_entries_.erase(found);
  obsolete_.add(marker);
}

}  // namespace warren::server
