#include "server/queue/host/mirror_requests.hpp"

#include <algorithm>

namespace warren::server {

void MirrorRequests::on_request(NodeId peer, QueueId queue) {
  Peer& requests = peers_[peer];
  requests.asked.insert(queue);
  requests.unanswered.insert(queue);
}

void MirrorRequests::on_answer(NodeId peer, QueueId queue) {
  if (const auto found = peers_.find(peer); found != peers_.end()) found->second.unanswered.erase(queue);
}

void MirrorRequests::forget(QueueId queue) {
  for (auto& [peer, requests] : peers_) {
    requests.asked.erase(queue);
    requests.unanswered.erase(queue);
  }
}

std::vector<QueueId> MirrorRequests::on_connection_reset(NodeId peer) {
  const auto requests = peers_.extract(peer);
  if (!requests) return {};
  std::vector<QueueId> queues(requests.mapped().asked.begin(), requests.mapped().asked.end());
  std::ranges::sort(queues);
  return queues;
}

bool MirrorRequests::have_room(const cluster::ClusterView& view, TimePoint now) {
  const bool full = std::ranges::any_of(peers_, [&](const auto& entry) {
    return entry.second.unanswered.size() >= most_unanswered_ && view.reaches(entry.first);
  });
  if (full) {
    if (!full_since_) full_since_ = now;
    if (now - *full_since_ < longest_hold) return false;
    for (auto& [peer, requests] : peers_) requests.unanswered.clear();
  }
  full_since_.reset();
  return true;
}

}  // namespace warren::server
