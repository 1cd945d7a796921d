#include "cluster/consensus/leader/digest_comparison.hpp"

#include <algorithm>

namespace warren::cluster {
namespace {

// A member that is further behind than this many heartbeats is not available anyway.
constexpr std::size_t digest_rounds_kept = 20;

// A dispute that is shorter than this only means that the last member's report was still on its way.
constexpr int lasting_dispute_rounds = 5;

}  // namespace

void DigestComparison::open_round(const IndexedDigest& own, const ConsensusContext& context) {
  binding_ = context.configuration.level() >= feature::catalog_digests;
  if (disputed_rounds_ > 0) ++disputed_rounds_;
  rounds_.try_emplace(own.index);
  if (rounds_.size() > digest_rounds_kept) rounds_.erase(rounds_.begin());
  on_report(context.self, own, context);
}

void DigestComparison::on_report(Incarnation from, const IndexedDigest& digest, const ConsensusContext& context) {
  const auto found = rounds_.find(digest.index);
  if (found == rounds_.end()) return;
  Round& round = found->second;
  round[from.node] = {from.boot, digest.value};

  const std::optional<std::uint64_t> right = right_digest(round, context);
  if (!right) {
    if (digest.value != round.at(context.self.node).digest) disputed_rounds_ = std::max(disputed_rounds_, 1);
    return;
  }
  disputed_rounds_ = 0;
  for (const auto& [node, report] : round) {
    Outcome& outcome = outcomes_[node];
    if (digest.index < outcome.index) continue;
    outcome = {report.boot, digest.index, report.digest == *right ? Finding::Agrees : Finding::Differs};
  }
}

std::optional<std::uint64_t> DigestComparison::right_digest(const Round& round, const ConsensusContext& context) {
  const Configuration& configuration = context.configuration;
  for (const auto& candidate : round) {
    const std::uint64_t digest = candidate.second.digest;
    const auto has_it = [&](NodeId node) { return round.contains(node) && round.at(node).digest == digest; };
    if (configuration.has_majority(has_it)) return digest;
  }
  const auto answered = [&](const Server& server) { return !server.voter || round.contains(server.id); };
  if (std::ranges::all_of(configuration.servers, answered)) return round.at(context.self.node).digest;
  return std::nullopt;
}

DigestComparison::Finding DigestComparison::finding(const MemberRecord& record) const {
  const auto found = outcomes_.find(record.id);
  return found != outcomes_.end() && found->second.boot == record.boot ? found->second.finding : Finding::Unknown;
}

std::string DigestComparison::objection(const MemberRecord& record) const {
  const Finding found = finding(record);
  if (found == Finding::Differs)
    return "this node's catalog differs from the other members', and is being replaced with theirs";
  if (found == Finding::Unknown && disputed_rounds_ > lasting_dispute_rounds) {
    return "the members that are up have different catalogs: start the others, so that a majority can say which is "
           "right";
  }
  return {};
}

}  // namespace warren::cluster
