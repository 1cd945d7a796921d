// What all the sessions of one event loop share. Use it only on that loop.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.hpp"
#include "base/random.hpp"
#include "cluster/consensus/consensus.hpp"
#include "server/catalog/queue.hpp"
#include "server/session/reports.hpp"
#include "server/session/resource_alarm.hpp"
#include "server/session/settings.hpp"

namespace warren::server {
class Authenticator;
class Gateway;
class Metadata;
}  // namespace warren::server

namespace warren::server::session {

class ClientCounter;

// The parts of the node that sessions use. All of them outlive the sessions.
struct Services {
  Executor& executor;
  Gateway& gateway;
  Metadata& metadata;
  Authenticator& authenticator;
  const cluster::Consensus& consensus;
  ClientCounter& client_counter;
};

// The traffic of one vhost on this loop. Connections and channels add their own counts to it when they end.
struct VhostTotals {
  std::uint64_t received_bytes = 0;
  std::uint64_t sent_bytes = 0;
  MessageCounters counters;

  // Counted at each publish. Routers point into this map, so an entry is erased only once its exchange is deleted.
  std::map<std::string, ExchangeTraffic, std::less<>> exchanges;
};

class Context : public Services {
 public:
  // The seed makes generated names: it must differ between loops and between boots.
  Context(Services services, const Settings& configured, std::uint64_t seed)
      : Services(services), settings(configured), random_(seed) {}

  // The prefix and 22 random characters.
  std::string make_name(std::string_view prefix);

  // Deletes the exclusive queues of a connection that has closed. It tries until the cluster has answered.
  void delete_owned_queues(const ConnectionRef& owner, Task done);

  const Settings settings;
  std::optional<ResourceAlarm> alarm;        // While there is one, publishers must wait.
  std::uint64_t unanswered_bytes = 0;        // Of the publishes that queues have yet to answer.
  std::vector<std::string_view> run_bodies;  // Scratch space for Publisher::publish_run.
  Churn churn;
  std::map<std::string, std::shared_ptr<VhostTotals>, std::less<>> totals;  // By vhost.

 private:
  Random random_;
  Lifetime lifetime_;
};

}  // namespace warren::server::session
