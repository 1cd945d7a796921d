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
    admission_.on_welcome(*welcome);
    if (cluster && !origin_.cluster) invitation_.emplace(cluster, std::move(welcome->founding));
  } else if (cluster && raft_) {
    dispatch(from, std::move(message));
  }
}

void ConsensusNode::on_knock(NodeId from, ClusterId cluster, Knock knock) {
  if (origin_.cluster) {
    send(from, Admission::welcome(from, origin_, situation()));
    if (leadership_) leadership_->on_knock(from);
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
      [&](Forward& forward) { std::ranges::move(forward.proposals, std::back_inserter(inbox_)); },
      [&](Verdict& verdict) {
        if (verdict.term == raft_->state().term) lease_->on_verdict(std::move(verdict));
      },
      [&](ApplyReport& progress) {
        if (leadership_) leadership_->on_progress(from, progress, now);
      },
      [&](LeaderLost& notice) { succession_->on_leader_lost(from, notice, now); },
      [&](Dismissal&) {
        exclude("this node was removed from the cluster: stop it, or empty its data directory to let it join again");
        if (view()->service == Service::Starting) log::error("{}", excluded_);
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
    exclude(advanced.error().message);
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
  if (!raft_) return {};

  follow_leadership();
  succession_->update(situation(), send_);
  forward_proposals();
  append_proposals();
  WARREN_TRY(carry_out(raft_->take_output()));

  follow_leadership();
  exchange_leases();
  forward_proposals();  // What was applied may have been this boot's announcement, or have made it a member.
  const bool steered = leadership_ && leadership_->steer(situation());
  const bool held = raft_->transferring() || (leadership_ && leadership_->handing_over(situation()));
  if (steered || (!inbox_.empty() && !held)) settle_.request();

  if (raft_->compact()) records_.save_log(raft_->state(), 0);
  return ticked_ ? records_.commit(RaftStore::Sync::Later) : Result<>();
}

void ConsensusNode::follow_leadership() {
  if (leadership_ && (!raft_->established() || leadership_->term() != raft_->state().term)) leadership_.reset();
  if (!leadership_ && raft_->established() && ledger_->mark().position.index >= raft_->barrier_index()) {
    leadership_ = std::make_unique<Leadership>(*raft_, situation(), lease_->available());
  }
}

void ConsensusNode::forward_proposals() {
  const Seat* seat = ledger_->seating().find(self_.node);
  if (!seat) return;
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
}

// Those that this node cannot append are dropped: their nodes send them again when they learn who leads.
void ConsensusNode::append_proposals() {
  if (raft_->transferring() || (leadership_ && leadership_->handing_over(situation()))) return;
  std::vector<Proposal> batch;
  std::size_t bytes = 0;
  for (Proposal& proposal : inbox_) {
    const bool last = &proposal == &inbox_.back();
    bytes += batch.emplace_back(std::move(proposal)).size_bytes();
    if (!last && bytes < proposal_batch_bytes) continue;
    raft_->append(Bytes::copy_of(wire::encode(std::exchange(batch, {}))), executor_.now());
    bytes = 0;
  }
  inbox_.clear();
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
  proposals_->on_applied(ledger_->apply(output.committed), executor_.now());
  if (output.snapshot || !output.committed.empty()) parts_.machine.applied();
  return send_snapshots(std::move(output.snapshots_wanted));
}

void ConsensusNode::send_all(RaftOutput::Messages messages) {
  for (auto& [to, message] : messages) send(to, std::move(message));
}

Result<> ConsensusNode::send_snapshots(RaftOutput::Messages wanted) {
  if (wanted.empty()) return {};
  const auto state = records_.take_snapshot(ledger_->mark().configuration.level());
  WARREN_TRY(state);
  if (state->size() > Link::max_frame_bytes - proposal_batch_bytes) {
    log::error("the catalog is too large to send to a member that has fallen behind: {}",
               text::human_size(state->size()));
    return {};
  }
  for (auto& [to, message] : wanted) message.body = RaftSnapshot{ledger_->mark(), *state};
  send_all(std::move(wanted));
  return {};
}

void ConsensusNode::exchange_leases() {
  const Situation now = situation();
  const Term term = raft_->state().term;
  if (leadership_) {
    leadership_->on_progress(self_.node, lease_->progress(term, now, 0), now.now);
    lease_->on_verdict(leadership_->renew_leases(now, send_));
  } else if (raft_->leader() && !raft_->leading()) {
    if (const auto progress = lease_->progress_due(term, now, proposals_->awaited())) send(raft_->leader(), *progress);
  }
  for (const auto& [node, peer] : peer_states_.peers) {
    if (ticked_ && ledger_->seating().former.contains(node)) send(node, Dismissal{});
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
                         .excluded = excluded_});
}

void ConsensusNode::exclude(std::string reason) {
  excluded_ = std::move(reason);
  leadership_.reset();
}

}  // namespace warren::cluster
