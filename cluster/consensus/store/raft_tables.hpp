// Consensus's own state as rows of the Raft store, beside the state machine's. Changes gather here until commit().
#pragma once

#include <string>
#include <vector>

#include "cluster/consensus/membership/membership.hpp"
#include "cluster/consensus/raft/raft_types.hpp"
#include "cluster/consensus/store/raft_store.hpp"
#include "cluster/consensus/store/state_digest.hpp"
#include "cluster/peers/identity.hpp"

namespace warren::cluster {

// The identity of a data directory. Unlike the rest of the store, it is not replicated.
struct LocalState {
  std::string name;
  NodeId node;  // Zero in a new store.
  ClusterId cluster;
  Configuration founding;     // The log's first entry, kept for a founder that has missed it.
  std::vector<BootId> boots;  // The last few starts that this directory has announced, oldest first.
  ClusterId abandoned;        // A cluster whose log it has erased, and which it must never enter again.
  std::string refusal;        // Why this directory must not run. Set once it has proved to be a clone or an older copy.
};

struct AppliedState {
  Membership membership;
  TableReader machine;  // Use it before the machine's rows change.
};

class RaftTables final : public RowWriter {
 public:
  struct Loaded {
    LocalState local;
    RaftState raft;
    AppliedState applied;
  };

  RaftTables(RaftStore& store, const std::vector<TableSchema>& machine_schema);

  Result<Loaded> load();

  void save_local_state(const LocalState& local);
  void save_boot(BootId boot);
  void save_vote(const RaftState& raft);
  // `changed_from` is zero if entries were only dropped from the front.
  void save_log(const RaftState& raft, LogIndex changed_from);
  void save_applied(const AppliedMark& mark);
  void erase_raft_state();  // The vote, the log and all that was applied.
  void save_member(const MemberRecord& record);
  void save_displacement(const MemberRecord& record);
  void save_departure(const MemberRecord& record);

  // The state machine's rows.
  void put(std::size_t table, Row row) override;
  void erase(std::size_t table, Row key) override;

  // The digest of the members' rows and the state machine's, including changes that await commit().
  std::uint64_t digest() const { return digest_.value(); }

  Result<> commit(RaftStore::Sync sync);

  // Syncs the vote and the log. Applied rows can be replayed from the log, so they are left for a later commit() where
  // possible: each table that a sync touches adds pages to write.
  Result<> sync_log();

  // Fixes what has been committed, and gives a function that encodes it as a snapshot's state, with the tables that
  // exist at this level. That takes long, so it is meant for another thread.
  using SnapshotMaker = std::function<Result<Bytes>()>;
  Result<SnapshotMaker> freeze_snapshot(FeatureLevel level);
  Result<> check_snapshot(const RaftSnapshot& snapshot) const;
  Result<AppliedState> install_snapshot(const RaftSnapshot& snapshot);

 private:
  void put_applied(std::size_t table, Row row);
  void erase_applied(std::size_t table, Row key);
  Result<AppliedState> load_applied();
  Result<Tables> decode_snapshot(const RaftSnapshot& snapshot) const;
  std::size_t applied_tables_at(FeatureLevel level) const;
  std::string encode_configuration(const Configuration& configuration);

  RaftStore& store_;
  std::vector<TableSchema> schema_;
  std::vector<RowChange> changes_;
  std::vector<RowChange> applied_changes_;
  StateDigest digest_;
  FeatureLevel level_ = level_1;
  // Entries have been dropped or replaced by a snapshot, so the applied rows must be synced with the log.
  bool log_needs_applied_ = false;
  LogIndex first_stored_ = 1;
  LogIndex last_stored_ = 0;
  LogIndex configuration_stored_ = 0;
  std::vector<LogPosition> term_starts_stored_;
};

}  // namespace warren::cluster
