// One event loop's peer connections for queue traffic. The loop sends to each peer on a connection that it dials
// itself, and receives on some of those that peers dial. Frames from one loop to one node arrive in order, as far
// as they are of one lane. Where frames
// may have been lost, the handler is always told that a new connection has opened.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/bytes.hpp"
#include "base/ids.hpp"
#include "base/wire.hpp"
#include "cluster/peers/frame_pieces.hpp"

namespace warren::cluster {

class DataConnectionHandler {
 public:
  virtual ~DataConnectionHandler() = default;

  // Each frame is an allocation of its own. `payloads` are those that came apart from it, for a wire::Reader.
  virtual void on_frame(NodeId from, Bytes frame, std::span<const wire::Borrowed> payloads) = 0;

  // This loop has a new connection to the peer. Frames that it sent before may have been lost.
  virtual void on_outbound_opened(NodeId peer) = 0;

  // One of the peer's loops has a new connection to this node. No more frames will come from the old connection, and
  // some of them may have been lost.
  virtual void on_inbound_opened(NodeId peer) = 0;
};

class DataConnections {
 public:
  virtual ~DataConnections() = default;

  // Sends what `encode` writes, which must not be empty, as one frame at the end of the batch. Does nothing while there
  // is no connection.
  virtual void send(NodeId to, Lane lane, const std::function<void(wire::Writer&)>& encode) = 0;

  // From now on a payload of this size or more goes in pieces of this size, and other lanes overtake it. Needs level 2.
  virtual void allow_pieces(std::size_t piece_bytes) = 0;

  // Ends the peer's connections to this loop, and logs that `what` could not be read. See PeerConnection::reject.
  virtual void reject(NodeId from, std::string_view what, std::string_view cause) = 0;

  virtual bool connected(NodeId to) const = 0;

  // Whether the peer has left so much unread that the caller should add only traffic that has its own flow control.
  virtual bool congested(NodeId to) const = 0;
};

}  // namespace warren::cluster
