#include "cluster/consensus/succession.hpp"

namespace warren::cluster {
namespace {

constexpr int notice_lifetime_ticks = 2;
constexpr int campaign_interval_ticks = 3;

}  // namespace

void Succession::update(const Situation& situation, const SendMessage& send) {
  const Duration heartbeat = situation.timings.heartbeat;
  if (std::exchange(term_, raft_.state().term) != raft_.state().term) {
    notices_.clear();
    patient_until_ = situation.now + situation.timings.silence / 2;
  }
  std::erase_if(notices_, [&](const auto& notice) {
    return situation.now - notice.second.received > notice_lifetime_ticks * heartbeat;
  });

  const bool was_lost = std::exchange(lost_, leader_is_lost(situation));
  raft_.set_leader_lost(lost_);
  if (!lost_) {
    next_campaign_ = {};
    return;
  }
  if (!was_lost || situation.ticked) {
    for (const Server& server : raft_.state().configuration().servers) {
      if (server.id != situation.self.node) send(server.id, LeaderLost{raft_.state().last()});
    }
  }
  if (situation.now < next_campaign_ || !should_stand(situation)) return;
  next_campaign_ = situation.now + campaign_interval_ticks * heartbeat;
  raft_.campaign(situation.now);
}

bool Succession::leader_is_lost(const Situation& situation) const {
  if (raft_.leading()) return false;
  const NodeId leader = raft_.leader();
  if (!leader) return situation.now >= patient_until_;
  const PeerState* peer = situation.peers.reached(leader);
  return !peer || peer->pulse.stalled || notices_.contains(leader);
}

bool Succession::should_stand(const Situation& situation) const {
  const NodeId self = situation.self.node;
  const Configuration& configuration = raft_.state().configuration();
  if (!configuration.has_majority([&](NodeId node) { return node == self || notices_.contains(node); })) return false;

  const std::pair own(raft_.state().last(), self);
  return std::ranges::all_of(configuration.servers, [&](const Server& server) {
    if (server.id == self) return server.voter;
    if (!server.voter) return true;
    if (const auto notice = notices_.find(server.id); notice != notices_.end()) {
      return std::pair(notice->second.last, server.id) < own;
    }
    // One that is up may yet speak, with a better log. It has until the next heartbeat.
    const PeerState* peer = situation.peers.reached(server.id);
    return situation.ticked || !peer || peer->pulse.stalled;
  });
}

}  // namespace warren::cluster
