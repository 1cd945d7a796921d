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
#include "server/session/consuming/departures.hpp"
#include "server/session/observing/measures.hpp"
#include "server/session/observing/record_sender.hpp"
#include "server/session/reports.hpp"
#include "server/session/resource_alarm.hpp"
#include "server/session/settings.hpp"

namespace warren::server {
class Authenticator;
class Metadata;
class Taps;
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
  Taps& taps;
  std::size_t deliveries_per_slice;  // How many a channel settles in one turn of the loop.
};

// The traffic of one vhost on this loop. Connections and channels add their own counts to it when they end.
struct VhostTotals {
  std::uint64_t received_bytes = 0;
  std::uint64_t sent_bytes = 0;
  MessageCounters counters;
  std::uint64_t missed = 0;  // See VhostTraffic::missed.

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

  // When this batch first asked. It spares each message a reading of the clock.
  TimePoint batch_time() {
    if (!batch_time_) {
      batch_time_ = executor.now();
      forget_batch_time_.request();
    }
    return *batch_time_;
  }

  std::string node_name() const;

  const Settings settings;
  std::optional<ResourceAlarm> alarm;        // While there is one, publishers must wait.
  std::uint64_t unanswered_bytes = 0;        // Of the publishes that queues have yet to answer.
  std::vector<std::string_view> run_bodies;  // Scratch space for Publisher::publish_run.
  Churn churn;
  Measures measures;
  RecordSender records{*this};
  Departures departures{executor, gateway, deliveries_per_slice};
  std::map<std::string, std::shared_ptr<VhostTotals>, std::less<>> totals;  // By vhost.

 private:
  Random random_;
  std::optional<TimePoint> batch_time_;
  Deferred forget_batch_time_{executor, [this] { batch_time_.reset(); }};
  Lifetime lifetime_;
};

}  // namespace warren::server::session
