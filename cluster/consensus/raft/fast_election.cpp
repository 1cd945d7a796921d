#include "cluster/consensus/raft/fast_election.hpp"

namespace warren::cluster {
namespace {

constexpr int notice_lifetime_ticks = 2;
constexpr int campaign_interval_ticks = 3;

}  // namespace

void FastElection::update(const ConsensusContext& context, const SendMessage& send) {
  const Duration heartbeat = context.timings.heartbeat;
  if (std::exchange(term_, raft_.state().term) != raft_.state().term) {
    notices_.clear();
    election_ends_ = context.now + context.timings.silence / 2;
  }
  std::erase_if(notices_, [&](const auto& notice) {
    return context.now - notice.second.received > notice_lifetime_ticks * heartbeat;
  });

  const bool was_lost = std::exchange(lost_, leader_is_lost(context));
  raft_.set_leader_lost(lost_);
  if (!lost_) {
    next_campaign_ = {};
    return;
  }
  if (!was_lost || context.ticked) {
    for (const Server& server : raft_.state().configuration().servers) {
      if (server.id != context.self.node) send(server.id, LeaderLost{raft_.state().last()});
    }
  }
  if (context.now < next_campaign_ || !should_stand(context)) return;
  next_campaign_ = context.now + campaign_interval_ticks * heartbeat;
  raft_.campaign(context.now);
}

bool FastElection::leader_is_lost(const ConsensusContext& context) const {
  if (raft_.leading()) return false;
  const NodeId leader = raft_.leader();
  if (!leader) return context.now >= election_ends_;
  const PeerState* peer = context.peers.reached(leader);
  return !peer || peer->heartbeat.stalled || notices_.contains(leader);
}

bool FastElection::should_stand(const ConsensusContext& context) const {
  const NodeId self = context.self.node;
  const Configuration& configuration = raft_.state().configuration();
  if (!configuration.has_majority([&](NodeId node) { return node == self || notices_.contains(node); })) return false;

  const std::pair own(raft_.state().last(), self);
  return std::ranges::all_of(configuration.servers, [&](const Server& server) {
    if (server.id == self) return server.voter;
    if (!server.voter) return true;
    if (const auto notice = notices_.find(server.id); notice != notices_.end()) {
      return std::pair(notice->second.last, server.id) < own;
    }
    // A reachable voter that has sent no notice yet may have a better log, so wait for it until the next heartbeat.
    const PeerState* peer = context.peers.reached(server.id);
    return context.ticked || !peer || peer->heartbeat.stalled;
  });
}

}  // namespace warren::cluster
