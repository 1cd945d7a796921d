// Raft, by libraft 0.22.1 with a cure for each of its known defects. It does no I/O: inputs go in, and take_output()
// says what to store, send and apply. docs/consensus.md lists the cures by their numbers.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cluster/consensus/raft/raft_types.hpp"

struct raft;
struct raft_event;
struct raft_update;

namespace warren::cluster {

// What the caller must store, send and apply, in the order of these fields.
struct RaftOutput {
  using Messages = std::vector<std::pair<NodeId, RaftMessage>>;

  Messages before_sync;  // A leader's new entries, sent first so that its followers sync while it does.

  // The next three are to be stored and synced in one transaction.
  bool vote_changed = false;
  std::optional<RaftSnapshot> snapshot;  // Replaces the applied state.
  LogIndex log_changed_from = 0;         // The first index to store. Zero if the log has not changed.

  Messages after_sync;
  std::vector<LogEntry> committed;
  Messages snapshots_wanted;  // Snapshot messages, into which the caller puts its applied state before it sends them.

  bool needs_sync() const { return vote_changed || snapshot || log_changed_from > 0; }
};

class RaftCore {
 public:
  struct Settings {
    NodeId self;
    std::uint64_t seed = 0;
    Duration tick;
    Duration election_timeout;
    std::size_t entries_kept = 0;
  };

  RaftCore(const Settings& settings, RaftState state, TimePoint now);
  ~RaftCore();

  void tick(TimePoint now);
  void receive(NodeId from, RaftMessage message, TimePoint now);

  // Only a leader can do these three. Each returns whether it succeeded.
  bool append(Bytes commands, TimePoint now);
  bool reconfigure(Configuration next, TimePoint now);
  bool transfer_to(NodeId successor, TimePoint now);

  // While set, this node votes as if its election timer had run out.
  void set_leader_lost(bool lost) { leader_lost_ = lost; }

  // Stands for election without waiting for the timer. Pre-vote makes it harmless when the others still have a leader.
  void campaign(TimePoint now);

  RaftOutput take_output();

  // Drops old entries, all of which the caller must have applied. Returns whether there were any.
  bool compact();

  const RaftState& state() const { return state_; }
  NodeId leader() const;
  bool leading() const;

  // Whether a leader's log has proved to lack an entry that this node has applied. Raft rules that out, unless a
  // majority was restored from a backup. Such a leader is ignored.
  bool forked() const { return forked_; }

  // Looks for the same proof in a snapshot of the leader's. If it finds one, forked() is true from then on.
  bool shares_past_with(const AppliedMark& leaders);

  bool transferring() const;
  LogIndex match_index(NodeId follower) const;

  // Whether it leads and has applied all that earlier leaders committed, which is the log up to barrier_index().
  bool established() const { return barrier_index_ > 0 && state_.applied.position.index >= barrier_index_; }
  LogIndex barrier_index() const { return barrier_index_; }

 private:
  // The entries or the snapshot behind an event's placeholders, for when libraft's update asks to store them.
  struct EventPayload {
    LogIndex first_index = 0;
    std::span<const LogEntry> entries;
    const RaftSnapshot* snapshot = nullptr;
  };

  void advance_clock(TimePoint now);
  void receive_vote_request(NodeId from, RaftMessage message);
  void receive_append_reply(NodeId from, RaftMessage message);
  void receive_from_old_term(NodeId from, const RaftMessage& message);
  void receive_append(NodeId from, const RaftMessage& message, AppendRequest append);
  void feed(NodeId from, const RaftMessage& message);
  bool submit(LogEntry::Content content);
  void confirm_configuration(LogIndex index);

  void must_step(raft_event& event, const EventPayload& payload);
  int step(raft_event& event, const EventPayload& payload);
  void store_entries(const raft_update& update, const EventPayload& payload);
  void store_snapshot(const raft_update& update, const RaftSnapshot& snapshot);
  void queue_messages(const raft_update& update);
  void follow_up();
  void announce_commit();

  Settings settings_;
  RaftState state_;
  std::unique_ptr<raft> raft_;
  RaftOutput output_;
  TimePoint last_input_;
  Duration clock_;
  Duration leader_heard_;
  bool leader_lost_ = false;
  bool forked_ = false;
  LogIndex barrier_index_ = 0;
  LogIndex compacted_at_ = 0;
  std::size_t bytes_since_compaction_ = 0;
  std::map<NodeId, LogIndex> commit_told_;
};

}  // namespace warren::cluster
