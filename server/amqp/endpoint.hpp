// The AMQP clients of one event loop. Construct, call and destroy it there.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.hpp"
#include "base/network.hpp"
#include "cluster/consensus/consensus.hpp"
#include "server/amqp/reports.hpp"
#include "server/amqp/settings.hpp"
#include "server/catalog/changes.hpp"

namespace warren::server {
class Authenticator;
class Gateway;
class Metadata;
}  // namespace warren::server

namespace warren::server::amqp {

class Census;

// All of these outlive the endpoint.
struct Services {
  Executor& executor;
  Gateway& gateway;
  Metadata& metadata;
  Authenticator& authenticator;
  const cluster::Consensus& consensus;
  Census& census;
};

class Endpoint {
 public:
  // The seed makes generated names: it must differ between loops and between boots.
  Endpoint(Services services, Settings settings, std::uint32_t loop, std::uint64_t seed);
  ~Endpoint();

  // The stream belongs to this executor and is not started. Unless the node is serving, the client is told why not.
  void accept(StreamPtr stream);

  // Clients wait while the node is paused, and are closed with 320 once it is out.
  void on_view(const cluster::ClusterViewPtr& view);

  // After the catalog has lost a vhost or a user: closes their connections with 320, even if it has a namesake by now.
  void close_orphans(const Changes& changes);

  // With a reason such as "low on memory", connections stop being read at their next publish. Nullopt lifts it.
  void set_alarm(std::optional<std::string> reason);

  // Closes with 320 and the reason.
  bool close(ConnectionId id, std::string_view reason);

  // Refuses new clients, closes all with 320, and completes when they are gone, within about a second.
  void shut_down(std::string_view reason, Task done);

  // Those that have opened a vhost, with their channels and consumers.
  std::vector<ConnectionReport> report_connections() const;
  TrafficReport report_traffic() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warren::server::amqp
