#include "cluster/consensus/leader/proposal_inbox.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {
namespace {

bool was_applied(const Proposal& proposal, const Membership& membership) {
  const MemberRecord* record = membership.find(proposal.node);
  return record && record->boot == proposal.boot && proposal.sequence <= record->last_sequence;
}

}  // namespace

Result<> ProposalInbox::add(std::vector<Proposal> proposals) {
  for (Proposal& proposal : proposals) {
    const Bytes* command = std::get_if<Bytes>(&proposal.body);
    const Result<Dependence> dependence = command ? machine_.dependence(command->view()) : Dependence::None;
    WARREN_TRY(dependence);
    waiting_.push_back({std::move(proposal), *dependence});
  }
  return {};
}

void ProposalInbox::append_to(RaftCore& raft, const ConsensusContext& context) {
  blocked_until_ = 0;
  if (!raft.leading()) return waiting_.clear();

  const bool decides = raft.state().configuration().level() >= feature::decided_commands;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Proposal& proposal = waiting_.front().proposal;
    const Dependence dependence = decides ? waiting_.front().dependence : Dependence::None;
    if (dependence != Dependence::None) {
      // A resend of an applied proposal. Skip it, since deciding can be costly.
      if (was_applied(proposal, context.membership)) continue;
      if (dependence == Dependence::Everything) flush(raft, context.now);
      if (const LogIndex needed = needed_for(dependence, raft); context.applied < needed) {
        blocked_until_ = needed;
        break;
      }
      proposal.body = Bytes::copy_of(machine_.decide(std::get<Bytes>(proposal.body).view()));
    }
    batch_bytes_ += batch_.emplace_back(std::move(proposal)).size_bytes();
    if (dependence == Dependence::Everything || batch_bytes_ >= proposal_batch_bytes) flush(raft, context.now);
    if (dependence == Dependence::Everything) rules_changed_at_ = raft.state().last_index();
  }
  flush(raft, context.now);
}

LogIndex ProposalInbox::needed_for(Dependence dependence, const RaftCore& raft) const {
  const LogIndex last = raft.state().last_index();
  if (dependence == Dependence::Everything) return last;
  // An earlier leader may have changed the rules too. Waiting for the barrier covers all that it appended.
  return std::max({std::min(rules_changed_at_, last), raft.barrier_index(), raft.state().configuration_index(last)});
}

void ProposalInbox::flush(RaftCore& raft, TimePoint now) {
  if (batch_.empty()) return;
  raft.append(Bytes::copy_of(wire::encode(std::exchange(batch_, {}), raft.state().configuration().level())), now);
  batch_bytes_ = 0;
}

}  // namespace warren::cluster
