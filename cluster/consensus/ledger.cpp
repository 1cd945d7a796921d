#include "cluster/consensus/ledger.hpp"

#include <set>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::cluster {
namespace {

Error no_such_member() { return {ErrorCode::NotFound, "that node is not a member of the cluster"}; }

}  // namespace

Ledger::Ledger(Incarnation self, StateMachine& machine, Records& records)
    : self_(self), machine_(machine), records_(records) {}

void Ledger::restore(AppliedState state, const AppliedMark& mark) {
  seating_ = std::move(state.seating);
  mark_ = mark;
  machine_.restore(state.machine, seating_.members(), mark.configuration.level());
}

std::vector<AppliedProposal> Ledger::apply(const std::vector<LogEntry>& entries) {
  std::vector<AppliedProposal> own;
  for (const LogEntry& entry : entries) {
    const FeatureLevel level_before = mark_.configuration.level();
    mark_.advance(entry);
    if (mark_.configuration.level() > level_before) {
      machine_.apply_level(mark_.configuration.level(), mark_.configuration.time, records_);
    }
    if (const Configuration* configuration = entry.configuration()) apply_configuration(*configuration);
    if (const Bytes* proposals = std::get_if<Bytes>(&entry.content)) apply_proposals(*proposals, own);
  }
  if (!entries.empty()) records_.save_applied(mark_);
  return own;
}

void Ledger::apply_configuration(const Configuration& configuration) {
  std::erase_if(seating_.seats, [&](const Seat& seat) {
    if (configuration.find(seat.id)) return false;
    seating_.former.emplace(seat.id, seat.name);
    records_.save_departure(seat);
    return true;
  });
  for (const Server& server : configuration.servers) {
    Seat* seat = seat_of(server.id);
    if (!seat) seat = &seating_.seats.emplace_back(Seat{{server.id, server.name, server.address}});
    seat->voter = server.voter;
    if (configuration.servers.size() == 1) seat->leaving = false;  // It has been recovered.
    records_.save_seat(*seat);
  }
  std::ranges::sort(seating_.seats, {}, &Seat::name);
  machine_.apply_members(seating_.members(), configuration.time, records_);
}

void Ledger::apply_proposals(const Bytes& encoded, std::vector<AppliedProposal>& own) {
  const auto proposals = wire::decode<std::vector<Proposal>>(encoded);
  WARREN_CHECK(proposals, "a committed entry can be read");
  std::set<NodeId> proposers;
  for (const Proposal& proposal : *proposals) {
    Seat* seat = seat_of(proposal.node);
    if (!seat) continue;
    if (const auto* boot = std::get_if<AnnounceBoot>(&proposal.body)) {
      announce(*seat, proposal, *boot);
      continue;
    }
    // Only the next in line: a repeat is behind it, and one that overtook a lost proposal will be sent again.
    const std::uint64_t next = std::max(seat->last_sequence + 1, proposal.oldest_wanted);
    if (proposal.boot != seat->boot || proposal.sequence != next) continue;
    seat->last_sequence = next;
    proposers.insert(seat->id);
    Result<std::string> result = execute(proposal);
    if (Incarnation{proposal.node, proposal.boot} == self_)
      own.push_back({next, mark_.position.index, std::move(result)});
  }
  for (const NodeId node : proposers) records_.save_seat(*seat_of(node));
}

void Ledger::announce(Seat& seat, const Proposal& proposal, const AnnounceBoot& boot) {
  if (seat.boot != boot.previous) return;
  seat.boot = proposal.boot;
  seat.store = boot.store;
  seat.last_sequence = 0;
  if (can_be_dialled(boot.address)) seat.address = boot.address;
  records_.save_seat(seat);
  machine_.apply_members(seating_.members(), proposal.time, records_);
}

Result<std::string> Ledger::execute(const Proposal& proposal) {
  if (const auto* change = std::get_if<SetDraining>(&proposal.body)) return set_draining(*change, proposal.time);
  if (const auto* request = std::get_if<AskToLeave>(&proposal.body)) return ask_to_leave(request->node);
  return machine_.apply(std::get<Bytes>(proposal.body).view(), proposal.time, records_);
}

Result<std::string> Ledger::set_draining(const SetDraining& change, WallTime time) {
  Seat* seat = seat_of(change.node);
  if (!seat) return no_such_member();
  if (std::exchange(seat->draining, change.draining) != change.draining) {
    records_.save_seat(*seat);
    machine_.apply_members(seating_.members(), time, records_);
  }
  return std::string();
}

Result<std::string> Ledger::ask_to_leave(NodeId node) {
  Seat* seat = seat_of(node);
  if (!seat) return no_such_member();
  const auto stays = [&](const Seat& other) { return other.id != node && other.voter && !other.leaving; };
  if (std::ranges::none_of(seating_.seats, stays)) {
    return Error{ErrorCode::PreconditionFailed, fmt::format("{} is the last member and cannot be removed", seat->name)};
  }
  seat->leaving = true;
  records_.save_seat(*seat);
  return std::string();
}

Seat* Ledger::seat_of(NodeId node) {
  const auto found = std::ranges::find(seating_.seats, node, &Seat::id);
  return found == seating_.seats.end() ? nullptr : &*found;
}

}  // namespace warren::cluster
