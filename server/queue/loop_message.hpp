// The unit of traffic between event loops, of one node or of two. The order of the alternatives is part of the peer
// protocol: add at the end.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "cluster/mirroring/protocol.hpp"
#include "server/queue/live/live_protocol.hpp"
#include "server/queue/session_protocol.hpp"

namespace warren::server {

struct LoopAddress {
  NodeId node;
  std::uint64_t loop = 0;  // Taken modulo that node's number of loops.

  // Where a node keeps its replica of the queue.
  static LoopAddress of(NodeId node, QueueId queue) { return {node, queue.value()}; }
};

struct DirectReply {
  ReplyAddress to;
  Bytes payload;

  void fields(auto& visit) { visit(to, payload); }
};

// A request of NodeRpc, or its answer.
struct RpcMessage {
  BootId caller;
  std::uint64_t number = 0;
  std::optional<std::string> topic;  // Unset in an answer.
  std::string content;

  void fields(auto& visit) { visit(caller, number, topic, content); }
};

// An origin sends this to the first loop of every node, which tells the others, for as long as some of its links wait
// for their turn to reopen. New masters then go on waiting for them.
struct StillReopening {
  static constexpr FeatureLevel since = level_2;
  static constexpr Duration interval = 200ms;

  cluster::OriginId origin;

  void fields(auto& visit) { visit(origin); }
};

struct LoopMessage {
  using Body = std::variant<cluster::ToMirror, cluster::ToMaster, ToQueue, ToLink, DirectReply, RpcMessage, ReadStream,
                            StreamPage, live::Message, StillReopening>;

  LoopAddress from;
  QueueId queue;
  Body body;
};

// Messages about one queue from one loop to one address arrive in order and never from inside the call. Between nodes
// they can be lost, but then each side hears of a link reset before any later one arrives.
class LoopTransport {
 public:
  virtual ~LoopTransport() = default;
  virtual void send(LoopAddress to, QueueId queue, LoopMessage::Body body) = 0;
  virtual bool connected(NodeId to) const = 0;  // If not, what is sent there is lost.
  virtual bool congested(NodeId to) const = 0;

  // Ends the link on which a node sent something that cannot be read, and logs why.
  virtual void reject(NodeId from, std::string_view what, std::string_view cause) = 0;
};

}  // namespace warren::server
