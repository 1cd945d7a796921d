#include "cluster/consensus/consensus_node.hpp"

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "base/sizes.hpp"
#include "base/wire.hpp"

namespace warren::cluster {

ConsensusNode::ConsensusNode(const ClusterConfig& config, const ClusterParts& parts)
    : config_(config),
      parts_(parts),
      executor_(parts.consensus),
      random_(config.seed),
      records_(parts.store, parts.machine.schema()),
      standing_(parts.on_view),
      admission_(config, parts.consensus.now()),
      send_([this](NodeId to, ConsensusMessage message) { send(to, std::move(message)); }),
      inbox_(parts.machine),
      ticker_(executor_),
      settle_(executor_, [this] { settle(); }) {}

void ConsensusNode::start(Peers& peers) {
  peers_ = &peers;
  if (origin_.cluster) start_raft();
  tick();
}

Situation ConsensusNode::situation() const {
  return {self_,
          config_.timings,
          peer_states_,
          ledger_->seating(),
          ledger_->mark().configuration,
          ledger_->mark().position.index,
          executor_.now(),
          executor_.wall_time(),
          ticked_};
}

void ConsensusNode::tick() {
  ticker_.start(config_.timings.heartbeat, [this] { tick(); });
  ticked_ = true;
  settle_.request();
  if (!excluded_.empty()) return;
  peers_->note_progress();
  if (raft_) raft_->tick(executor_.now());
}

void ConsensusNode::on_peers(PeerStates states) {
  peer_states_ = std::move(states);
  if (peer_states_.original_runs && excluded_.empty())
    refuse_as_copy(fmt::format("it is a copy of the directory that {} is running on", config_.name));
  own_pulse_.reaches = peer_states_.reachable();
  peer_states_.peers[self_.node] = {.identity = identity_, .pulse = own_pulse_, .reachable = true};
  settle_.request();
}

void ConsensusNode::on_message(NodeId from, const Bytes& encoded) {
  if (!peers_ || !excluded_.empty() || ledger_->seating().former.contains(from)) return;
  auto addressed = wire::parse<AddressedMessage>(encoded);
  if (!addressed) return peers_->reject(from, "a consensus message", addressed.error().message);
  settle_.request();
  auto& [cluster, message] = *addressed;
  if (cluster && origin_.cluster && cluster != origin_.cluster) return;

  if (auto* knock = std::get_if<Knock>(&message)) return on_knock(from, cluster, std::move(*knock));
  if (auto* welcome = std::get_if<Welcome>(&message)) {
    admission_.on_welcome(*welcome, executor_.now());
    if (cluster && cluster == origin_.abandoned) {
      exclude(
          "this data directory was prepared to rejoin a recovered cluster, but its cluster has not been recovered: "
          "empty it");
    } else if (cluster && !origin_.cluster) {
      invitation_.emplace(cluster, std::move(welcome->founding));
    }
  } else if (cluster && raft_) {
    dispatch(from, std::move(message));
  }
}

void ConsensusNode::on_knock(NodeId from, ClusterId cluster, Knock knock) {
  if (origin_.cluster) {
    send(from, Admission::welcome(from, origin_, situation()));
    if (leadership_) leadership_->on_knock(from, executor_.now());
  } else if (!cluster) {
    admission_.on_unfounded_knock(from, std::move(knock));
  }
}

void ConsensusNode::dispatch(NodeId from, ConsensusMessage message) {
  const TimePoint now = executor_.now();
  const Overloaded handle{
      [&](RaftMessage& raft) {
        const auto* snapshot = std::get_if<RaftSnapshot>(&raft.body);
        const Result<> readable = snapshot ? records_.check_snapshot(*snapshot) : Result<>();
        if (!readable) return peers_->reject(from, "a snapshot", readable.error().message);
        raft_->receive(from, std::move(raft), now);
      },
      [&](Forward& forward) {
        const Result<> added = inbox_.add(std::move(forward.proposals));
        if (!added) peers_->reject(from, "a command", added.error().message);
      },
      [&](Verdict& verdict) { on_verdict(std::move(verdict)); },
      [&](Refill& refill) {
        const Result<> readable = records_.check_snapshot(refill.snapshot);
        if (!readable) return peers_->reject(from, "a snapshot", readable.error().message);
        if (refill.term == raft_->state().term) refill_ = std::move(refill.snapshot);
      },
      [&](ApplyReport& progress) {
        if (leadership_) leadership_->on_progress(from, progress, situation());
      },
      [&](LeaderLost& notice) { succession_->on_leader_lost(from, notice, now); },
      [&](Dismissal&) {
        exclude("this node was removed from the cluster: stop it, or empty its data directory to let it join again");
      },
      [](auto&) {},
  };
  std::visit(handle, message);
}

// A peer whose consensus thread has stalled would only pile messages up.
void ConsensusNode::send(NodeId to, ConsensusMessage message) {
  const PeerState* peer = peer_states_.reached(to);
  if (!peer || peer->pulse.stalled) return;
  const FeatureLevel understood = peer->identity.release.highest;
  if (understood < logged_level()) return;
  peers_->send(to, Bytes::copy_of(wire::encode(AddressedMessage{origin_.cluster, std::move(message)}, understood)));
}

FeatureLevel ConsensusNode::logged_level() {
  const FeatureLevel latest = (raft_ ? raft_->state() : stored_).configuration().level();
  return logged_level_ = std::max({logged_level_, latest, origin_.founding.level()});
}

void ConsensusNode::settle() {
  if (!peers_) return;
  if (const Result<> advanced = excluded_.empty() ? advance() : Result<>(); !advanced) {
    excluded_ = advanced.error().message;
    leadership_.reset();
    peers_->set_condition(true, own_pulse_.stopping);
    parts_.on_fatal(advanced.error());
  }
  peers_->flush();
  direct_peers();
  publish_view();
  answer();
  ticked_ = false;
}

Result<> ConsensusNode::advance() {
  WARREN_TRY(seek_admission());
  if (!raft_ || !excluded_.empty()) return {};

  follow_leadership();
  succession_->update(situation(), send_);
  WARREN_TRY(forward_proposals());
  if (!handing_over()) inbox_.append_to(*raft_, situation());
  WARREN_TRY(carry_out(raft_->take_output()));

  follow_leadership();
  exchange_leases();
  answer_outsiders();
  WARREN_TRY(send_refills());
  WARREN_TRY(
      forward_proposals());  // What was applied may have been this boot's announcement, or have made it a member.
  const bool steered = leadership_ && leadership_->steer(situation());
  if (steered || (inbox_.ready(ledger_->mark().position.index) && !handing_over())) settle_.request();

  if (raft_->compact()) records_.save_log(raft_->state(), 0);
  return ticked_ ? records_.commit(RaftStore::Sync::Later) : Result<>();
}

void ConsensusNode::follow_leadership() {
  if (leadership_ && (!raft_->established() || leadership_->term() != raft_->state().term)) leadership_.reset();
  if (!leadership_ && raft_->established() && ledger_->mark().position.index >= raft_->barrier_index()) {
    leadership_ = std::make_unique<Leadership>(*raft_, situation(), lease_->available());
  }
}

Result<> ConsensusNode::forward_proposals() {
  const Seat* seat = ledger_->seating().find(self_.node);
  if (!seat) return {};
  if (seat->boot != self_.boot) {
    const Result<bool> allowed = may_announce();
    WARREN_TRY(allowed);
    if (!*allowed) return {};
  }
  const PeerState* leader = peer_states_.reached(raft_->leader());
  const auto route =
      leader ? Proposals::Route{raft_->leader(), raft_->state().term, leader->serial} : Proposals::Route{};
  const AnnounceBoot boot{{}, config_.store, identity_.address};
  for (Forward& forward : proposals_->due(route, *seat, boot, executor_.now(), executor_.wall_time())) {
    if (route.leader == self_.node) {
      dispatch(self_.node, std::move(forward));
    } else {
      send(route.leader, std::move(forward));
    }
  }
  return {};
}

// Proposals wait meanwhile, so that the successor can catch up.
bool ConsensusNode::handing_over() const {
  return raft_->transferring() || (leadership_ && leadership_->handing_over(situation()));
}

Result<> ConsensusNode::carry_out(RaftOutput output) {
  send_all(std::move(output.before_sync));
  std::optional<AppliedState> installed;
  if (output.snapshot) {
    auto state = records_.install_snapshot(*output.snapshot);
    WARREN_TRY(state);
    installed = std::move(*state);
  }
  if (output.vote_changed) records_.save_vote(raft_->state());
  if (output.log_changed_from > 0) records_.save_log(raft_->state(), output.log_changed_from);
  if (output.needs_sync()) {
    peers_->flush();
    WARREN_TRY(records_.sync_log());
  }
  send_all(std::move(output.after_sync));

  if (output.snapshot && installed) {
    ledger_->restore(std::move(*installed), output.snapshot->mark);
    const Seat* seat = ledger_->seating().find(self_.node);
    if (seat && seat->boot == self_.boot) proposals_->on_skipped(seat->last_sequence);
  }
  if (raft_->leading()) peers_->flush();  // So that the followers apply while this node does.
  std::span<const LogEntry> entries = output.committed;
  const LogIndex applied = ledger_->mark().position.index;
  if (refill_ && refill_->mark.position.index < applied) refill_.reset();  // It came too late, and another will follow.
  const bool refills = refill_ && refill_->mark.position.index <= applied + entries.size();
  if (refills) {
    const std::size_t before_refill = refill_->mark.position.index - applied;
    WARREN_TRY(apply(entries.first(before_refill)));
    WARREN_TRY(install_refill());
    entries = entries.subspan(before_refill);
  }
  WARREN_TRY(apply(entries));
  if (output.snapshot || refills || !output.committed.empty()) parts_.machine.applied();
  return send_snapshots(std::move(output.snapshots_wanted));
}

Result<> ConsensusNode::apply(std::span<const LogEntry> entries) {
  auto own = ledger_->apply(entries);
  WARREN_TRY(own);
  proposals_->on_applied(std::move(*own), executor_.now());
  return {};
}

Result<> ConsensusNode::install_refill() {
  const RaftSnapshot snapshot = *std::exchange(refill_, std::nullopt);
  auto state = records_.install_snapshot(snapshot);
  WARREN_TRY(state);
  ledger_->restore(std::move(*state), snapshot.mark);
  log::warning("replaced this node's catalog with the leader's, as of entry {}", snapshot.mark.position.index);
  return records_.commit(RaftStore::Sync::Now);
}

void ConsensusNode::send_all(RaftOutput::Messages messages) {
  for (auto& [to, message] : messages) send(to, std::move(message));
}

Result<std::optional<RaftSnapshot>> ConsensusNode::take_snapshot() {
  const auto state = records_.take_snapshot(ledger_->mark().configuration.level());
  WARREN_TRY(state);
  if (state->size() <= Link::max_frame_bytes - proposal_batch_bytes)
    return std::optional(RaftSnapshot{ledger_->mark(), *state});
  log::error("the catalog is too large to send to another member: {}", text::human_size(state->size()));
  return std::optional<RaftSnapshot>();
}

Result<> ConsensusNode::send_snapshots(RaftOutput::Messages wanted) {
  if (wanted.empty()) return {};
  const auto snapshot = take_snapshot();
  WARREN_TRY(snapshot);
  if (!*snapshot) return {};
  for (auto& [to, message] : wanted) message.body = **snapshot;
  send_all(std::move(wanted));
  return {};
}

Result<> ConsensusNode::send_refills() {
  const std::vector<NodeId> members = leadership_ ? leadership_->take_refills(situation()) : std::vector<NodeId>();
  if (members.empty()) return {};
  const auto snapshot = take_snapshot();
  WARREN_TRY(snapshot);
  if (!*snapshot) return {};
  for (const NodeId member : members) send(member, Refill{raft_->state().term, **snapshot});
  return {};
}

void ConsensusNode::on_verdict(Verdict verdict) {
  if (verdict.term != raft_->state().term) return;
  if (verdict.acknowledged > raft_->state().last_index()) {
    return refuse_as_copy("it lacks changes that this node had stored, so it is an older copy");
  }
  if (!verdict.objection.empty() && verdict.objection != lease_->objection()) log::error("{}", verdict.objection);
  lease_->on_verdict(std::move(verdict));
}

void ConsensusNode::exchange_leases() {
  const Situation now = situation();
  const Term term = raft_->state().term;
  if (leadership_) {
    leadership_->on_progress(self_.node, lease_->progress(term, now, 0), now);
    on_verdict(leadership_->renew_leases(now, {now.applied, records_.digest()}, send_));
  } else if (raft_->leader() && !raft_->leading()) {
    std::optional<ApplyReport> progress = lease_->progress_due(term, now, proposals_->awaited());
    if (!progress) return;
    progress->digest = ledger_->digest_at(lease_->compare_at());
    send(raft_->leader(), *progress);
  }
}

// The log no longer reaches a node that was removed or displaced, so it is told where it stands.
void ConsensusNode::answer_outsiders() {
  if (!ticked_) return;
  const Seating& seating = ledger_->seating();
  for (const auto& [node, peer] : peer_states_.peers) {
    if (node == self_.node) continue;
    if (seating.former.contains(node)) send(node, Dismissal{});
    if (seating.find_displaced(node)) send(node, Admission::welcome(node, origin_, situation()));
  }
}

void ConsensusNode::publish_view() {
  const Situation now = situation();
  // A leader says so only once it knows all that its predecessors did, since others act on that.
  NodeId leader = raft_ ? raft_->leader() : NodeId();
  if (leader == self_.node && !leadership_) leader = {};
  const Seat* seat = ledger_->seating().find(self_.node);
  // This boot's announcement is later in the log than all that an earlier boot applied and acted on. The leader knows
  // only how far that one had reported.
  const bool caught_up = seat && seat->boot == self_.boot;
  standing_.update(now, {.leader = leader,
                         .majority = now.reaches_majority(ledger_->mark().configuration),
                         .lease_end = caught_up ? lease_->end(now.applied) : TimePoint(),
                         .available = lease_->available(),
                         .waiting_for = seat ? "" : admission_.waiting_for(now, origin_),
                         .objection = lease_->objection().empty() ? admission_.objection(now.now) : lease_->objection(),
                         .excluded = excluded_.empty() ? second_cluster_trouble() : excluded_});
}

void ConsensusNode::exclude(std::string reason) {
  excluded_ = std::move(reason);
  if (peers_) peers_->withdraw();
  if (view()->service == Service::Starting) log::error("{}", excluded_);  // Otherwise the change of view is logged.
  leadership_.reset();
}

}  // namespace warren::cluster
