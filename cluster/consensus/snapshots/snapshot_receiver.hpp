// Puts together a snapshot that arrives in pieces. It keeps one at a time, since only the latest leader's is of use.
#pragma once

#include <optional>

#include "base/buffer.hpp"
#include "cluster/consensus/messages.hpp"

namespace warren::cluster {

class SnapshotReceiver {
 public:
  // Asks for the next piece, or after the last gives the encoded message. A piece that does not follow the one before
  // is dropped, and the sender begins again in time.
  std::optional<Bytes> on_piece(NodeId from, const SnapshotPiece& piece, const SendMessage& send) {
    if (piece.offset == 0) {
      from_ = from;
      transfer_ = piece.transfer;
      received_.clear();
    }
    if (from != from_ || piece.transfer != transfer_ || piece.offset != received_.size()) return std::nullopt;
    received_.append(piece.bytes.view());
    if (piece.last) return Bytes::copy_of(std::exchange(received_, {}).view());
    send(from, PieceRequest{transfer_, received_.size()});
    return std::nullopt;
  }

 private:
  NodeId from_;
  std::uint64_t transfer_ = 0;
  Buffer received_;
};

}  // namespace warren::cluster
