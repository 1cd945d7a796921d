// Requests from one node to another, for management: statistics, closing a connection. They travel with the queue
// traffic, so that a large answer cannot delay a heartbeat. Any thread may call.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/executor.hpp"
#include "base/ids.hpp"
#include "base/result.hpp"
#include "base/wire.hpp"

namespace warren::server {

class NodeRpc {
 public:
  using Answer = std::function<void(std::string)>;  // Callable from any thread.
  using Handler = std::function<void(NodeId from, std::string request, Answer answer)>;

  virtual ~NodeRpc() = default;

  // Register before the node starts. The handler runs on `executor`.
  virtual void serve(std::string topic, Executor& executor, Handler handler) = 0;

  // `node` may be this one. Completes on `executor`; with Unavailable at once if the node is out of reach, or after
  // the timeout.
  virtual void call(NodeId node, std::string topic, std::string request, Duration timeout, Executor& executor,
                    Completion<std::string> done) = 0;

  // Decodes a request or an answer. One that cannot be read ends the peer connection that it came by, with a logged
  // cause.
  template <class T>
  std::optional<T> read(NodeId from, const std::string& encoded) {
    Result<T> value = wire::parse<T>(encoded);
    if (value) return *std::move(value);
    reject(from, value.error().message);
    return std::nullopt;
  }

 private:
  virtual void reject(NodeId from, std::string cause) = 0;
};

}  // namespace warren::server
