// One event loop's connections for queue traffic. It sends to each peer on a connection that it dials itself, and is
// given some of those that peers dial. Frames from one loop to one node arrive in order; a gap is always announced.
#pragma once

#include <functional>
#include <string_view>

#include "base/bytes.hpp"
#include "base/ids.hpp"
#include "base/wire.hpp"

namespace warren::cluster {

class DataConnectionHandler {
 public:
  virtual ~DataConnectionHandler() = default;

  // Each frame is an allocation of its own.
  virtual void on_frame(NodeId from, Bytes frame) = 0;

  // This loop's connection to the peer is new. What it sent before may be lost; what it sends now follows the gap.
  virtual void on_outbound_opened(NodeId peer) = 0;

  // A connection from one of the peer's loops is new. No frame of the one it replaces will follow, and all that the
  // loop sends from now on takes this one.
  virtual void on_inbound_opened(NodeId peer) = 0;
};

class DataConnections {
 public:
  virtual ~DataConnections() = default;

  // Frames what `encode` writes, which must be something, to go out at the end of the batch. Does nothing while there
  // is no connection.
  virtual void send(NodeId to, const std::function<void(wire::Writer&)>& encode) = 0;

  // Ends the peer's connections to this loop, and logs that `what` could not be read. See PeerConnection::reject.
  virtual void reject(NodeId from, std::string_view what, std::string_view cause) = 0;

  // Whether the peer has left so much unread that only traffic with a bound of its own should be added.
  virtual bool congested(NodeId to) const = 0;
};

}  // namespace warren::cluster
