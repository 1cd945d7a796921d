// What other threads ask of a ConsensusNode, and how it answers them.
#include <fmt/core.h>

#include "cluster/consensus/member_removal.hpp"
#include "cluster/consensus/node/consensus_node.hpp"

namespace warren::cluster {

void ConsensusNode::post(Task task) {
  executor_.post(lifetime_.guard([this, task = std::move(task)] {
    task();
    batch_end_.request();
  }));
}

void ConsensusNode::propose(Proposal::Body body, AnswerWhen when, Completion<std::string> done) {
  proposals_->add(std::move(body), executor_.wall_time(), when, executor_.now() + config_.timings.command,
                  std::move(done));
}

void ConsensusNode::submit(std::string command, AnswerWhen when, Completion<std::string> done) {
  post([this, bytes = Bytes::copy_of(command), when, done = std::move(done)] { propose(bytes, when, done); });
}

void ConsensusNode::set_draining(NodeId node, bool draining, Completion<> done) {
  post([this, node, draining, done = std::move(done)] {
    propose(SetDraining{node, draining}, AnswerWhen::AppliedEverywhere,
            [done](const Result<std::string>& result) { done(result ? Result<>() : result.error()); });
  });
}

void ConsensusNode::remove_member(NodeId node, OnLoss on_loss, Completion<> done) {
  post([this, node, on_loss, done = std::move(done)] {
    if (const Result<> allowed = check_removal(node); !allowed) return done(allowed);
    // A node that removes itself may get the RemovalNotice before it has seen its own request applied.
    const auto gone = [this, node] {
      return node == self_.node ? !excluded_.empty() : applier_->membership().former.contains(node);
    };
    const bool unless_lossy =
        on_loss == OnLoss::Refuse && applier_->mark().configuration.level() >= feature::checked_commands;
    propose(AskToLeave{node, unless_lossy}, AnswerWhen::AppliedHere, [=, this](const Result<std::string>& result) {
      if (!result && (node != self_.node || !gone())) return done(result.error());
      const Error late{ErrorCode::Unavailable, "the member will be removed as soon as a majority of the others is up"};
      waits_.push_back({gone, executor_.now() + config_.timings.command, late, done});
    });
  });
}

Result<> ConsensusNode::check_removal(NodeId node) const {
  if (!excluded_.empty()) return unavailable();
  return check_majority_without(*view(), node);
}

void ConsensusNode::report_store_trouble(bool troubled) {
  post([this, troubled] {
    store_troubled_ = troubled;
    announce_condition();
  });
}

void ConsensusNode::report_generation(std::uint64_t generation) {
  post([this, generation] {
    if (peers_) peers_->set_generation(generation);
  });
}

void ConsensusNode::prepare_to_stop(Completion<> done) {
  post([this, done = std::move(done)] {
    own_heartbeat_.stopping = true;
    announce_condition();
    const bool led = raft_ && raft_->leading();
    const auto relieved = [this, led] {
      if (!led || !excluded_.empty()) return true;
      if (!raft_->leading()) return static_cast<bool>(raft_->leader());
      return leadership_ && !leadership_->handing_over(context());
    };
    waits_.push_back({relieved, executor_.now() + config_.timings.silence, {}, done});
  });
}

void ConsensusNode::announce_condition() {
  own_heartbeat_.troubled = store_troubled_ || !machine_trouble_.empty();
  peer_states_.peers[self_.node].heartbeat = own_heartbeat_;
  if (peers_) peers_->set_condition(own_heartbeat_.troubled, own_heartbeat_.stopping);
}

Error ConsensusNode::unavailable() const {
  const ClusterViewPtr now = view();
  const std::string cause = now->trouble.empty() ? "the cluster did not answer in time" : now->trouble;
  return {ErrorCode::Unavailable, fmt::format("the change could not be confirmed: {}", cause)};
}

void ConsensusNode::answer() {
  const TimePoint now = executor_.now();
  if (ticked_ || !excluded_.empty()) proposals_->expire(excluded_.empty() ? now : TimePoint::max(), unavailable());
  proposals_->answer(lease_->applied_everywhere(), lease_->applied_on_living());
  for (Wait& wait : std::exchange(waits_, {})) {
    if (wait.is_over()) {
      wait.done({});
    } else if (now >= wait.deadline) {
      wait.done(wait.at_deadline);
    } else {
      waits_.push_back(std::move(wait));
    }
  }
}

}  // namespace warren::cluster
