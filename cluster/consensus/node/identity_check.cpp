#include "cluster/consensus/node/identity_check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warren::cluster {
namespace {

constexpr int ticks_before_standing = 3;

// The members that are up dial a node that is down every other tick.
constexpr int ticks_before_serving_alone = 5;

}  // namespace

bool IdentityCheck::may_stand(const Configuration& latest, TimePoint now) const {
  const bool restarted = !local_.boots.empty() && latest.voters() > 1;
  return !restarted || now - started_ >= ticks_before_standing * config_.timings.heartbeat;
}

bool IdentityCheck::has_heard_the_members(const ConsensusContext& context, NodeId leader) {
  const PeerState* leading = context.peers.reached(leader);
  if (!leading || !rival_cluster(context).empty()) return false;
  // The directory may be from before the cluster grew, and then it knows of no member to wait for.
  const bool may_have_grown = !config_.alone() && !local_.boots.empty() && context.configuration.voters() == 1;
  if (may_have_grown && context.now - started_ < ticks_before_serving_alone * config_.timings.heartbeat) return false;

  if (!leader_reached_) leader_reached_ = context.now;
  const auto heard = [&](NodeId node) { return context.reaches(node) || !context.membership.find(node); };
  return std::ranges::all_of(leading->heartbeat.reaches, heard) ||
         context.now - *leader_reached_ > config_.timings.silence;
}

std::string IdentityCheck::proof_of_copy(const PeerStates& peers) const {
  if (peers.original_runs) return fmt::format("it is a copy of the directory that {} is running on", config_.name);
  if (config_.generation == 0 || local_.boots.empty()) return {};
  for (const auto& [node, peer] : peers.peers) {
    // Once this start has been announced, it is the last of the boots, and what was seen of an earlier one is moot.
    const GenerationSeen& seen = peer.heartbeat.your_last_run;
    if (seen.boot != local_.boots.back() || seen.generation <= config_.generation) continue;
    return fmt::format("{} saw this node store messages that it lacks, so it is an older copy", peer.identity.name);
  }
  return {};
}

std::string IdentityCheck::rival_cluster(const ConsensusContext& context) const {
  const std::optional<Rival>& rival = context.peers.rival;
  if (!rival || context.configuration.voters() != 1) return {};
  if (rival->kind == Rival::Kind::LaterPast) {
    return fmt::format(
        "{} knows of a later start of this node, so this data directory is an older copy: start the node on its latest "
        "one. If that is lost, {}. If this backup is to replace the cluster, stop the other nodes",
        rival->name, start_empty_advice);
  }
  // A node that was recovered is dialled by the members that it left behind, and must go on.
  const bool founded_alone = local_.founding.servers.size() == 1 && context.membership.records.size() == 1;
  if (!founded_alone) return {};
  return fmt::format(
      "{} takes this node for a member of another cluster, so nodes that started empty have founded a second one. Keep "
      "the cluster that has your data. On each node of the other, {}. Let --peers name all the members",
      rival->name, start_empty_advice);
}

}  // namespace warren::cluster
