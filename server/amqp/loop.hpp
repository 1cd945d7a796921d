// What the connections of one event loop share.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "server/amqp/endpoint.hpp"
#include "server/catalog/queue.hpp"

namespace warren::server::amqp {

// The traffic in one vhost, less that of the channels and connections that are still open.
struct VhostTally {
  std::uint64_t received_bytes = 0;
  std::uint64_t sent_bytes = 0;
  MessageCounters counters;

  // Counted as it happens. An entry stays put until its exchange has left the catalog.
  std::map<std::string, ExchangeTraffic, std::less<>> exchanges;
};

class Loop : public Services {
 public:
  Loop(Services services, Settings limits, std::uint64_t seed)
      : Services(services), settings(std::move(limits)), random_(seed) {}
  virtual ~Loop() = default;

  // If not, the connections are woken as soon as the node serves again.
  virtual bool serving() = 0;

  // Destroys the connection, later.
  virtual void forget(ConnectionId connection) = 0;

  // The prefix and 22 random characters.
  std::string make_name(std::string_view prefix);

  // Tries until the cluster has answered.
  void delete_owned_queues(const ConnectionRef& owner, Task done);

  const Settings settings;
  std::optional<std::string> alarm;
  std::uint64_t unanswered_bytes = 0;             // Of publishes.
  std::vector<std::string_view> repeated_bodies;  // For any channel, within one call.
  Churn churn;
  std::map<std::string, std::shared_ptr<VhostTally>, std::less<>> tallies;
  Lifetime lifetime;

 private:
  Random random_;
};

}  // namespace warren::server::amqp
