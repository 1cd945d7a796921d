// Applies committed entries: to the seating, and through it, at most once each, to the state machine. Deterministic.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/consensus/messages.hpp"
#include "cluster/consensus/records.hpp"
#include "cluster/consensus/seating.hpp"
#include "cluster/consensus/state_machine.hpp"

namespace warren::cluster {

struct AppliedProposal {
  std::uint64_t sequence = 0;
  LogIndex index = 0;
  Result<std::string> result;
};

class Ledger {
 public:
  Ledger(Incarnation self, StateMachine& machine, Records& records);

  void restore(AppliedState state, const AppliedMark& mark);

  // Returns what became of this boot's own proposals.
  std::vector<AppliedProposal> apply(const std::vector<LogEntry>& entries);

  const Seating& seating() const { return seating_; }
  const AppliedMark& mark() const { return mark_; }

 private:
  void apply_configuration(const Configuration& configuration);
  void apply_proposals(const Bytes& encoded, std::vector<AppliedProposal>& own);
  void announce(Seat& seat, const Proposal& proposal, const AnnounceBoot& boot);
  Result<std::string> execute(const Proposal& proposal);
  Result<std::string> set_draining(const SetDraining& change, WallTime time);
  Result<std::string> ask_to_leave(NodeId node);
  Seat* seat_of(NodeId node);

  Incarnation self_;
  StateMachine& machine_;
  Records& records_;
  Seating seating_;
  AppliedMark mark_;
};

}  // namespace warren::cluster
