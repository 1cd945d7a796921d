// Sends the leader's applied state to the members that need it whole. A snapshot is made on a thread of its own and
// travels in pieces, so that the consensus thread does nothing that grows with the catalog.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/executor.hpp"
#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/raft/raft_core.hpp"
#include "cluster/consensus/store/raft_tables.hpp"

namespace warren::cluster {

class SnapshotSender {
 public:
  // The callbacks run on `home`.
  struct Parts {
    Executor& home;
    Executor& maker;
    const ClusterConfig& config;
    SendMessage send;
    std::function<void(NodeId to, Bytes message)> send_encoded;
    std::function<void(const Result<>&)> on_made;  // It fails if the store is damaged.
  };

  explicit SnapshotSender(Parts parts) : parts_(std::move(parts)) {}

  // False while the member is getting a snapshot, is installing one, or is out of reach.
  bool may_begin(NodeId to, const ConsensusContext& context) const;

  // `message` holds a snapshot with its mark, and `make` gives its state.
  void begin(NodeId to, AddressedMessage message, RaftTables::SnapshotMaker make, const ConsensusContext& context);
  void on_request(NodeId from, const PieceRequest& request);

  // Forgets the transfers that have ended or stalled. Raft asks again for a snapshot that is still needed.
  void review(const RaftCore& raft, const ConsensusContext& context);

  // Whether a member has yet to get the entries that follow its snapshot. If the log were compacted meanwhile, the
  // member would need another snapshot, and in a busy cluster would never catch up.
  bool needs_the_log() const { return !transfers_.empty(); }

  // The highest commit index that this member may be told. One that applied entries beyond a snapshot that is on its
  // way could no longer install it.
  LogIndex commit_limit(NodeId to) const;

 private:
  struct Transfer {
    enum class Stage : std::uint8_t { Making, Sending, Sent };

    std::uint64_t id = 0;
    LogIndex index = 0;
    Stage stage = Stage::Making;
    TimePoint progressed_at;
    Bytes message;
  };

  void on_made(NodeId to, std::uint64_t id, bool in_pieces, Result<Bytes> message);
  void send_piece(NodeId to, Transfer& transfer, std::size_t offset);
  void note_sent(Transfer& transfer) const;

  Parts parts_;
  std::map<NodeId, Transfer> transfers_;
  std::uint64_t begun_ = 0;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
