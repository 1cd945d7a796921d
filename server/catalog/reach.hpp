// The queues that dead letters or unmatched messages can reach through an exchange, when the messages are not at hand.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "server/catalog/catalog.hpp"

namespace warren::server {

struct Reach {
  std::set<QueueId> queues;
  bool certain = false;    // Every message reaches all of `queues`. Otherwise it depends on the message.
  bool any_queue = false;  // It is the default exchange, so each message's own key names its queue.

  bool nowhere() const { return queues.empty() && !any_queue; }
};

// Remembers its answers, because thousands of queues may share one dead-letter exchange.
class ReachFinder {
 public:
  // The catalog must be able to route.
  explicit ReachFinder(const Catalog& catalog) : catalog_(catalog) {}

  // Null if it has no dead-letter exchange, or no alternate exchange.
  const Reach* of_dead_letters(const Queue& queue);
  const Reach* of_unmatched(const Vhost& vhost, const Exchange& exchange);

  // Without a key, each message has its own.
  const Reach& through(const Vhost& vhost, const std::string& exchange, const std::optional<std::string>& key);

 private:
  const Catalog& catalog_;
  std::map<std::tuple<std::string, std::string, std::optional<std::string>>, Reach> known_;
};

}  // namespace warren::server
