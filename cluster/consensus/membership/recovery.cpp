#include "cluster/consensus/membership/recovery.hpp"

#include <utility>
#include "cluster/consensus/node/log_applier.hpp"
#include "cluster/consensus/store/raft_tables.hpp"

namespace warren::cluster {
namespace {

Result<RaftTables::Loaded> load_member(RaftTables& raft_tables) {
  auto loaded = raft_tables.load();
  if (loaded && !loaded->raft.configuration().find(loaded->local.node)) {
    return Error{ErrorCode::PreconditionFailed, "this data directory is not that of a member of any cluster"};
  }
  return loaded;
}

}  // namespace

Result<Survivor> inspect_survivor(RaftStore& store, StateMachine& machine) {
  RaftTables raft_tables(store, machine.schema());
  auto loaded = load_member(raft_tables);
  WARREN_TRY(loaded);
  const RaftState& raft = loaded->raft;

  // Any entry in the survivor's log may have been committed, so all are applied. The resulting rows are never written.
  LogApplier applier({}, machine, raft_tables);
  applier.restore(std::move(loaded->applied), raft.applied);
  for (LogIndex index = raft.applied.position.index + 1; index <= raft.last_index(); ++index) {
    WARREN_TRY(applier.apply({&raft.at(index), 1}));
  }
  machine.applied();

  Survivor survivor{loaded->local.node, loaded->local.name, {}, raft.last()};
  for (const MemberRecord& record : applier.membership().records) {
    if (record.id != survivor.node) survivor.others.push_back(record.name);
  }
  return survivor;
}

Result<> recover_alone(RaftStore& store, Random& random, WallTime time, const std::vector<NodeId>& survivors) {
  RaftTables raft_tables(store, {});
  auto loaded = load_member(raft_tables);
  WARREN_TRY(loaded);
  RaftState& raft = loaded->raft;
  LocalState& local = loaded->local;

  Server self = *raft.configuration().find(local.node);
  self.voter = true;
  raft.term = raft.term.next();
  raft.vote = {};
  Configuration alone{time, {self}, raft.configuration().raised_to, raft.configuration().displaced};
  alone.displaced.insert(alone.displaced.end(), survivors.begin(), survivors.end());
  if (!survivors.empty()) alone.set_level(std::max(alone.level(), feature::displaced_members));
  raft.log.push_back({raft.term, std::move(alone)});
  // A new cluster id shuts the old members out if they ever come back, since their logs have diverged from this one.
  local.cluster = random.id<ClusterId>();
  local.founding = {};
  local.refusal.clear();

  raft_tables.save_local_state(local);
  raft_tables.save_vote(raft);
  raft_tables.save_log(raft, raft.last_index());
  return raft_tables.commit(RaftStore::Sync::Now);
}

Result<> prepare_to_rejoin(RaftStore& store, const StateMachine& machine) {
  RaftTables raft_tables(store, machine.schema());
  auto loaded = load_member(raft_tables);
  WARREN_TRY(loaded);
  LocalState& local = loaded->local;
  local.abandoned = std::exchange(local.cluster, {});
  local.founding = {};
  raft_tables.erase_raft_state();
  raft_tables.save_local_state(local);
  return raft_tables.commit(RaftStore::Sync::Now);
}

}  // namespace warren::cluster
