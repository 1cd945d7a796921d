#include "cluster/consensus/recovery.hpp"

#include <utility>
#include "cluster/consensus/ledger.hpp"
#include "cluster/consensus/records.hpp"

namespace warren::cluster {
namespace {

Result<Records::Loaded> load_member(Records& records) {
  auto loaded = records.load();
  if (loaded && !loaded->raft.configuration().find(loaded->origin.node)) {
    return Error{ErrorCode::PreconditionFailed, "this data directory is not that of a member of any cluster"};
  }
  return loaded;
}

}  // namespace

Result<Survivor> inspect_survivor(RaftStore& store, StateMachine& machine) {
  Records records(store, machine.schema());
  auto loaded = load_member(records);
  WARREN_TRY(loaded);
  const RaftState& raft = loaded->raft;

  // Any entry that it holds may have been committed, so all are kept. The rows that this makes are never written.
  Ledger ledger({}, machine, records);
  ledger.restore(std::move(loaded->applied), raft.applied);
  for (LogIndex index = raft.applied.position.index + 1; index <= raft.last_index(); ++index) {
    WARREN_TRY(ledger.apply({&raft.at(index), 1}));
  }
  machine.applied();

  Survivor survivor{loaded->origin.node, loaded->origin.name, {}, raft.last_index()};
  for (const Seat& seat : ledger.seating().seats) {
    if (seat.id != survivor.node) survivor.others.push_back(seat.name);
  }
  return survivor;
}

Result<> recover_alone(RaftStore& store, Random& random, WallTime time, const std::vector<NodeId>& survivors) {
  Records records(store, {});
  auto loaded = load_member(records);
  WARREN_TRY(loaded);
  RaftState& raft = loaded->raft;
  Origin& origin = loaded->origin;

  Server self = *raft.configuration().find(origin.node);
  self.voter = true;
  raft.term = raft.term.next();
  raft.vote = {};
  Configuration alone{time, {self}, raft.configuration().raised_to, raft.configuration().displaced};
  alone.displaced.insert(alone.displaced.end(), survivors.begin(), survivors.end());
  if (!survivors.empty()) alone.set_level(std::max(alone.level(), level_2));
  raft.log.push_back({raft.term, std::move(alone)});
  // The new id shuts the old members out, should they ever come back: their logs have parted from this one.
  origin.cluster = random.id<ClusterId>();
  origin.founding = {};
  origin.refusal.clear();

  records.save_origin(origin);
  records.save_vote(raft);
  records.save_log(raft, raft.last_index());
  return records.commit(RaftStore::Sync::Now);
}

Result<> prepare_to_rejoin(RaftStore& store, const StateMachine& machine) {
  Records records(store, machine.schema());
  auto loaded = load_member(records);
  WARREN_TRY(loaded);
  Origin& origin = loaded->origin;
  origin.abandoned = std::exchange(origin.cluster, {});
  origin.founding = {};
  records.erase_raft_state();
  records.save_origin(origin);
  return records.commit(RaftStore::Sync::Now);
}

}  // namespace warren::cluster
