// How a ConsensusNode gets its identity, founds or joins a cluster, and chooses which peers to connect to.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <exception>

#include "base/log.hpp"
#include "cluster/consensus/node/consensus_node.hpp"

namespace warren::cluster {
namespace {

Address advertised_address(const ClusterConfig& config) {
  if (config.alone()) return {};
  const auto own = std::ranges::find(config.founders, config.name, &Founder::name);
  return config.advertised.value_or(own == config.founders.end() ? config.listen : own->address);
}

Result<> check_founders(const ClusterConfig& config) {
  for (const Founder& founder : config.founders) {
    if (std::ranges::count(config.founders, founder.name, &Founder::name) > 1) {
      return Error{ErrorCode::Invalid, fmt::format("--peers names {} twice", founder.name)};
    }
  }
  if (!config.founders.empty() && config.join.empty() &&
      std::ranges::count(config.founders, config.name, &Founder::name) == 0) {
    return Error{ErrorCode::Invalid, fmt::format("--peers must name this node, {}, too; to add it to a running "
                                                 "cluster, use --join",
                                                 config.name)};
  }
  return {};
}

}  // namespace

Result<Identity> ConsensusNode::load() {
  WARREN_TRY(check_founders(config_));
  auto loaded = raft_tables_.load();
  WARREN_TRY(loaded);
  local_ = std::move(loaded->local);
  stored_ = std::move(loaded->raft);
  // A new catalog would know none of the queues, and their messages would be deleted as leftovers.
  if (!local_.node && config_.store_holds_queues) {
    return Error{ErrorCode::Io, fmt::format("the data directory has messages, but its {} is missing or empty: restore "
                                            "the whole directory, or {}",
                                            raft_store_file, start_empty_advice)};
  }
  if (!local_.node) local_ = {.name = config_.name, .node = random_.id<NodeId>()};
  WARREN_TRY(check_local_state());
  // Write and sync even if the store is not new: after a crash, what was just read may be only in the page cache.
  raft_tables_.save_local_state(local_);
  raft_tables_.save_boot(config_.boot);
  WARREN_TRY(raft_tables_.commit(RaftStore::Sync::Now));

  self_ = {local_.node, config_.boot};
  identity_ = {local_.cluster, self_.node, self_.boot, config_.name, advertised_address(config_), config_.release};
  peer_states_.peers[self_.node] = {.identity = identity_, .reachable = true};
  proposals_ = std::make_unique<PendingProposals>(self_, config_.timings.silence);
  lease_ = std::make_unique<Lease>(self_);
  applier_ = std::make_unique<LogApplier>(self_, parts_.machine, raft_tables_);
  try {
    applier_->restore(std::move(loaded->applied), stored_.applied);
  } catch (const std::exception&) {
    return damaged_store("its tables do not fit together");
  }
  // At level 1 this node would apply commands differently from the others, so it cannot even follow them.
  if (const std::string trouble = parts_.machine.trouble();
      !trouble.empty() && logged_level() < feature::decided_commands) {
    return Error{ErrorCode::PreconditionFailed, trouble};
  }
  view_publisher_.begin(context());
  return identity_;
}

Result<> ConsensusNode::check_local_state() const {
  if (!local_.refusal.empty()) return Error{ErrorCode::PreconditionFailed, local_.refusal};
  if (local_.name != config_.name) {
    return Error{ErrorCode::Invalid,
                 fmt::format("the data directory belongs to node {0}, not {1}: start it with --name {0}, or give {1} a "
                             "directory of its own",
                             local_.name, config_.name)};
  }
  std::vector<std::string> others;
  for (const Server& server : stored_.configuration().servers) {
    if (server.id != local_.node) others.push_back(server.name);
  }
  if (config_.alone() && !others.empty()) {
    return Error{ErrorCode::Invalid,
                 fmt::format("this node is in a cluster with {}: start it with --peers or --join as before. If the "
                             "others are lost for good, see 'warren recover'",
                             fmt::join(others, ", "))};
  }
  return {};
}

Result<> ConsensusNode::seek_admission() {
  if (!local_.cluster && invitation_) {
    WARREN_TRY(enter(invitation_->first, std::move(invitation_->second)));
  } else if (auto founding = local_.cluster || local_.abandoned ? std::nullopt : admission_.founding(context())) {
    WARREN_TRY(enter(random_.id<ClusterId>(), std::move(*founding)));
    if (!config_.alone()) log::info("founded a new cluster");
    for (const Server& server : local_.founding.servers) {
      if (server.id != self_.node) send(server.id, Admission::reply(server.id, local_, context()));
    }
  }
  if (applier_->membership().find(self_.node)) return {};
  if (local_.boots.empty() && admission_.is_second_of_its_name()) {
    exclude(fmt::format(
        "the cluster has a running member named {}, and this node will not replace it: give this node another --name",
        config_.name));
  } else {
    admission_.join_request(context(), send_);
  }
  return {};
}

// The log's first entry lists the founders by node id, and only a founder's original data directory has such an id. Any
// other node starts with an empty log and no vote.
Result<> ConsensusNode::enter(ClusterId cluster, Configuration founding) {
  local_.cluster = cluster;
  local_.founding = std::move(founding);
  raft_tables_.save_local_state(local_);
  if (local_.founding.find(self_.node)) {
    stored_.term = Term(1);
    stored_.log.push_back({stored_.term, local_.founding});
    raft_tables_.save_vote(stored_);
    raft_tables_.save_log(stored_, 1);
  }
  WARREN_TRY(raft_tables_.commit(RaftStore::Sync::Now));
  start_raft();
  return {};
}

void ConsensusNode::start_raft() {
  const RaftCore::Settings settings{self_.node, random_.next(), config_.timings.heartbeat, config_.timings.silence,
                                    config_.log_entries_kept};
  raft_ = std::make_unique<RaftCore>(settings, std::exchange(stored_, {}), executor_.now());
  fast_election_ = std::make_unique<FastElection>(*raft_);
}

// Whether this boot may be announced in the log, which shuts out every other copy of the data directory. The node first
// waits to hear from the leader, which can tell whether this copy is out of date. It then stores the boot, so that the
// directory remembers having announced it.
Result<bool> ConsensusNode::may_announce() {
  if (!local_.boots.empty() && local_.boots.back() == self_.boot) return true;
  if (!raft_->leader() || lease_->term() != raft_->state().term) return false;
  if (!identity_check_.has_heard_the_members(context(), raft_->leader())) return false;
  local_.boots.push_back(self_.boot);
  if (local_.boots.size() > BootHistory::most_own) local_.boots.erase(local_.boots.begin());
  raft_tables_.save_local_state(local_);
  WARREN_TRY(raft_tables_.sync_log());
  return true;
}

// A displaced directory's own log still counts it as a voter. Two of them could elect a leader and carry on from their
// old catalog, so it has no part in elections until its log has caught up with the member that told it.
bool ConsensusNode::is_displaced() const { return raft_ && raft_->state().last_index() < admission_.displaced_by(); }

// Stores the refusal in the data directory, since the evidence for it may be gone by the next start.
void ConsensusNode::refuse_as_copy(std::string_view reason) {
  local_.refusal = fmt::format(
      "this data directory must not run as {0}: {1}. Start {0} with its latest directory. If that is lost, {2}",
      config_.name, reason, start_empty_advice);
  raft_tables_.save_local_state(local_);
  if (const Result<> saved = raft_tables_.sync_log(); !saved) parts_.on_fatal(saved.error());
  exclude(local_.refusal);
}

// The history changes only when a member has started, so that the peer connections need no update for every entry.
const BootHistory& ConsensusNode::boot_history() {
  BootHistory now{.applied = boot_history_.applied, .own = local_.boots};
  for (const Member& member : applier_->membership().members()) {
    if (member.id != self_.node) {
      // Release 0.1 does not record its starts, so at level 1 no member can be required to remember its latest one.
      const bool held_to_it = member.boot && applier_->mark().configuration.level() >= feature::directory_proofs;
      if (held_to_it && now.latest.size() < BootHistory::most_members) now.latest.emplace(member.id, member.boot);
    } else if (const auto latest = std::ranges::find(now.own, member.boot); latest != now.own.end()) {
      now.own.erase(now.own.begin(), latest);
    } else if (member.boot) {
      now.own.insert(now.own.begin(), member.boot);
    }
  }
  if (!now.remembers(self_.boot)) now.own.push_back(self_.boot);
  if (now == boot_history_) return boot_history_;
  now.applied = applier_->mark().position.index;
  return boot_history_ = std::move(now);
}

void ConsensusNode::direct_peers() {
  const ConsensusContext now = context();
  std::vector<NodeId> members;
  for (const MemberRecord& record : now.membership.records) {
    if (excluded_.empty()) members.push_back(record.id);
  }
  const Configuration& latest = (raft_ ? raft_->state() : stored_).configuration();
  peers_->direct(
      {local_.cluster, logged_level(), boot_history(), admission_.contacts(now, latest), std::move(members)});
}

}  // namespace warren::cluster
