#include "cluster/consensus/ledger.hpp"

#include <iterator>
#include <set>
#include <utility>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::cluster {
namespace {

// Far more entries than are applied between the leader's question and a member's answer.
constexpr std::size_t digests_kept = 16'384;

Error no_such_member() { return {ErrorCode::NotFound, "that node is not a member of the cluster"}; }

}  // namespace

Ledger::Ledger(Incarnation self, StateMachine& machine, Records& records)
    : self_(self), machine_(machine), records_(records) {}

void Ledger::restore(AppliedState state, const AppliedMark& mark) {
  seating_ = std::move(state.seating);
  mark_ = mark;
  digests_ = {records_.digest()};
  sort_seats(mark.configuration);
  machine_.restore(state.machine, seating_.members(), mark.configuration.level());
}

Result<std::vector<AppliedProposal>> Ledger::apply(std::span<const LogEntry> entries) {
  std::vector<AppliedProposal> own;
  for (const LogEntry& entry : entries) {
    const FeatureLevel level_before = mark_.configuration.level();
    mark_.advance(entry);
    if (mark_.configuration.level() > level_before) {
      machine_.apply_level(mark_.configuration.level(), mark_.configuration.time, records_);
    }
    if (const Configuration* configuration = entry.configuration()) apply_configuration(*configuration);
    if (const Bytes* proposals = std::get_if<Bytes>(&entry.content)) {
      if (const Result<> applied = apply_proposals(*proposals, own); !applied) {
        return Error{
            ErrorCode::Invalid,
            fmt::format("entry {} of the cluster's log cannot be read, because {}: run the newer release that wrote it",
                        mark_.position.index, applied.error().message)};
      }
    }
    digests_.push_back(records_.digest());
    if (digests_.size() > digests_kept) digests_.pop_front();
  }
  if (!entries.empty()) records_.save_applied(mark_);
  return own;
}

std::optional<IndexedDigest> Ledger::digest_at(LogIndex index) const {
  const LogIndex applied = mark_.position.index;
  if (index == 0 || index > applied || applied - index >= digests_.size()) return std::nullopt;
  return IndexedDigest{index, digests_[digests_.size() - 1 - (applied - index)]};
}

void Ledger::apply_configuration(const Configuration& configuration) {
  std::vector<Seat>& seats = seating_.seats;
  std::ranges::move(std::exchange(seating_.displaced, {}), std::back_inserter(seats));
  std::erase_if(seats, [&](const Seat& seat) {
    if (configuration.find(seat.id) || configuration.displaces(seat.id)) return false;
    seating_.former.emplace(seat.id, seat.name);
    records_.save_departure(seat);
    return true;
  });
  for (const Server& server : configuration.servers) {
    if (!seat_of(server.id)) seats.push_back(Seat{{server.id, server.name, server.address}});
  }
  for (Seat& seat : seats) {
    const Server* server = configuration.find(seat.id);
    seat.voter = server && server->voter;
    if (server && configuration.servers.size() == 1) seat.leaving = false;  // It has been recovered.
    records_.save_seat(seat);
    if (std::exchange(seat.displaced, !server) != !server) records_.save_displacement(seat);
  }
  sort_seats(configuration);
  machine_.apply_members(seating_.members(), configuration.time, records_);
}

// Only the configuration tells a displaced member from a present or a former one.
void Ledger::sort_seats(const Configuration& configuration) {
  for (Seat& seat : seating_.seats) seat.displaced = configuration.displaces(seat.id);
  for (const NodeId node : configuration.displaced) {
    seating_.former.erase(node);
    if (const Seat* seat = seating_.find(node)) seating_.displaced.push_back(*seat);
  }
  std::erase_if(seating_.seats, [](const Seat& seat) { return seat.displaced; });
  std::ranges::sort(seating_.seats, {}, &Seat::name);
}

Result<> Ledger::apply_proposals(const Bytes& encoded, std::vector<AppliedProposal>& own) {
  const auto proposals = wire::parse<std::vector<Proposal>>(encoded);
  WARREN_TRY(proposals);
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

    const Bytes* command = std::get_if<Bytes>(&proposal.body);
    Result<std::string> result =
        command ? machine_.apply(command->view(), proposal.time, records_) : execute_own(proposal);
    if (command) WARREN_TRY(result);
    if (Incarnation{proposal.node, proposal.boot} == self_)
      own.push_back({next, mark_.position.index, std::move(result)});
  }
  for (const NodeId node : proposers) records_.save_seat(*seat_of(node));
  return {};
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

Result<std::string> Ledger::execute_own(const Proposal& proposal) {
  if (const auto* change = std::get_if<SetDraining>(&proposal.body)) return set_draining(*change, proposal.time);
  return ask_to_leave(std::get<AskToLeave>(proposal.body));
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

Result<std::string> Ledger::ask_to_leave(const AskToLeave& request) {
  const NodeId node = request.node;
  const auto displaced = std::ranges::find(seating_.displaced, node, &Seat::id);
  Seat* seat = displaced == seating_.displaced.end() ? seat_of(node) : &*displaced;
  if (!seat) return no_such_member();
  const auto stays = [&](const Seat& other) { return other.id != node && other.voter && !other.leaving; };
  if (std::ranges::none_of(seating_.seats, stays)) {
    return Error{ErrorCode::PreconditionFailed, fmt::format("{} is the last member and cannot be removed", seat->name)};
  }
  if (request.unless_lossy) {
    std::vector<NodeId> leaving;
    for (const auto* seats : {&seating_.seats, &seating_.displaced}) {
      for (const Seat& other : *seats) {
        if (other.leaving && other.id != node) leaving.push_back(other.id);
      }
    }
    leaving.push_back(node);
    WARREN_TRY(machine_.check_departure(leaving));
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
