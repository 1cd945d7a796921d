// One event loop's LoopTransport. Messages for this node's loops are passed by reference, in one task for each loop and
// batch. Those for other nodes are encoded onto the peer connections.
#pragma once

#include <vector>

#include "base/executor.hpp"
#include "cluster/peers/data_connections.hpp"
#include "server/queue/loop_message.hpp"

namespace warren::server {

class LoopReceiver {
 public:
  virtual ~LoopReceiver() = default;
  virtual void on_message(LoopMessage loop_message) = 0;
  virtual void on_connection_reset(NodeId peer) = 0;
};

class LoopDispatcher final : public LoopTransport, public cluster::DataConnectionHandler {
 public:
  struct Target {
    Executor* executor;
    LoopReceiver* receiver;
  };

  // `loops` must be complete before anything is sent.
  LoopDispatcher(Executor& executor, LoopAddress self, cluster::DataConnections& connections,
                 const std::vector<Target>& loops);

  void send(LoopAddress to, QueueId queue, LoopMessage::Body body) override;
  bool connected(NodeId to) const override { return to == self_.node || connections_.connected(to); }
  bool congested(NodeId to) const override { return connections_.congested(to); }
  void reject(NodeId from, std::string_view what, std::string_view cause) override {
    connections_.reject(from, what, cause);
  }

  void on_frame(NodeId from, Bytes frame, std::span<const wire::Borrowed> payloads) override;
  void on_outbound_opened(NodeId peer) override;
  void on_inbound_opened(NodeId peer) override;

 private:
  void pass_on(std::size_t loop, LoopMessage loop_message);
  void flush();

  LoopAddress self_;
  cluster::DataConnections& connections_;
  const std::vector<Target>& loops_;
  std::vector<std::vector<LoopMessage>> waiting_;  // By loop.
  Deferred flush_;
};

}  // namespace warren::server
