// A master's stream to one mirror. Messages leave strictly in id order: straight from the publisher while the mirror
// keeps up, and from the replica, at a bounded pace, while it does not.
#pragma once

#include <optional>
#include <string>

#include "cluster/mirroring/mirror_progress.hpp"
#include "cluster/mirroring/mirroring_context.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

// What a master's streams read from.
struct StreamSource {
  MirroringContext& context;
  QueueId queue;
  Replica& replica;
  MessageId last;  // The highest id that was appended or inherited.
  SettleRound round{1};
  std::string successor_note;
};

enum class CatchUp {
  Suspended,  // Its node is unavailable or short of disk, and maybe could not store messages or free their memory.
  Withheld,   // Manual sync: not until the messages older than the connection have drained.
  Paced,      // In the background.
  Urgent,     // Confirms are waiting for it.
};

class MirrorStream {
 public:
  MirrorStream(const StreamSource& source, NodeId node);

  void request_open(StreamId id, PlacementVersion version);
  void close();

  // `unchecked` is the placement's entry for this mirror, if the mirror has yet to be checked.
  void on(const HeldIds& held_ids, const UncheckedCopy* unchecked);
  void on(const BatchAck& ack);

  // Passes on what the master has just done to its own replica.
  void forward(const Changes& changes);
  void on_settled(const IdList& ids);
  void set_catch_up(CatchUp mode);

  // Called at a steady rate while anything is outstanding. `due` is what the master has synced itself, so that
  // a disk that is slow for everyone is not held against the mirror.
  void tick(const Position& due);

  NodeId node() const { return node_; }
  StreamId id() const { return id_; }
  bool closed() const { return state_ == State::Closed; }
  bool opening() const { return state_ == State::Opening; }
  bool open() const { return state_ == State::Open; }

  // The mirror has messages that the queue may have lost. The stream stays unopened, so that they are not removed.
  bool holds_more() const { return holds_more_; }

  ReplicaId replica() const { return replica_; }
  const Position& acked() const { return acked_; }
  bool behind(const Position& due) const { return acked_.through < due.through || acked_.round < due.round; }
  std::uint64_t bytes_in_flight() const { return sent_.bytes - acked_.bytes; }
  int silent_ticks() const { return silent_ticks_; }

  // It answers, and has been sent everything.
  bool keeping_up() const { return open() && acked_.round && missing_.empty() && silent_ticks_ <= 1; }

  MirrorProgress progress() const;

 private:
  enum class State { Closed, Opening, Open };

  bool takes_live_traffic() const;
  void send(Changes changes);
  void send_removals_ahead(Changes& changes);
  void catch_up();
  bool may_read();
  void send_missing(Messages messages);

  const StreamSource& source_;
  NodeId node_;
  State state_ = State::Closed;
  StreamId id_;
  PlacementVersion requested_version_;
  int opening_ticks_ = 0;
  int silent_ticks_ = 0;
  ReplicaId replica_;
  bool holds_more_ = false;

  IdSet missing_;  // Unsettled, and not yet sent.
  MessageId connected_at_;
  Position sent_;
  Position acked_;
  std::uint64_t sent_messages_ = 0;
  std::uint64_t catch_up_messages_ = 0;

  CatchUp mode_ = CatchUp::Paced;
  bool reading_ = false;
  bool slot_requested_ = false;
  std::int64_t allowance_bytes_ = 0;
  CatchUpSlots::Slot slot_;
  Timer pace_;
  std::optional<Lifetime> connection_;
};

}  // namespace warren::cluster
