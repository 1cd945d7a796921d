// One broker node, assembled from its parts. It makes no thread, socket or file of its own, so the same class runs in
// the server and in the simulation. Open it before the executors run, and destroy it after they have stopped.
#pragma once

#include <memory>

#include "server/node/node_config.hpp"
#include "server/node/protocols.hpp"

namespace warren::cluster {
class Consensus;
}

namespace warren::server {

namespace session {
class Registry;
}
class NodeRpc;
class Gateway;
class Metadata;
class QueueReporter;
class Statistics;

// Use these on `executor` only.
struct LoopParts {
  Executor& executor;
  Gateway& gateway;
  QueueReporter& queues;
  session::Registry& sessions;
};

class Node {
 public:
  // Recovers the stores and binds the cluster port. Nothing runs until start().
  static Result<std::unique_ptr<Node>> open(NodeConfig config, NodeDrivers drivers);
  virtual ~Node() = default;

  virtual void start() = 0;

  // Spreads the clients of a listener over the event loops. Call it before the executors run, once for each address.
  virtual Result<> listen(Protocol protocol, Network& network, const Address& address) = 0;

  // Adds a step that runs on the management executor once the node holds a lease. No client is served until it is done.
  virtual void before_ready(std::function<void(Task done)> step) = 0;

  // Closes the clients, hands the masters over and flushes the store. Call it on the management executor, where
  // `done` follows within some seconds whatever the state of the cluster.
  virtual void stop(Task done) = 0;

  // Any thread may call the rest.

  // Unless clients are served, Unavailable with the reason.
  virtual Result<> readiness() const = 0;

  virtual const NodeConfig& config() const = 0;
  virtual Executor& management() = 0;
  virtual Executor& imports() = 0;
  virtual Metadata& metadata() = 0;
  virtual cluster::Consensus& consensus() = 0;
  virtual NodeRpc& rpc() = 0;
  virtual Authenticator& authenticator() = 0;
  virtual const std::vector<LoopParts>& loops() = 0;

  // It lives on the management executor.
  virtual Statistics& statistics() = 0;
};

}  // namespace warren::server
