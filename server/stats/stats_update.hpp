// What one node tells another of itself. The asker says how far it has read, and hears only what has changed since,
// so a lost answer loses nothing and idle queues cost nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/stats/sources.hpp"
#include "server/stats/traffic.hpp"

namespace warren::server {

struct ListenerInfo {
  std::string protocol;  // As RabbitMQ names them: amqp, amqp/ssl, http, https or clustering.
  Address address;

  void fields(auto& visit) { visit(protocol, address); }
};

struct NodeStatus {
  std::string version;
  Milliseconds uptime{};
  std::uint32_t event_loops = 0;
  std::vector<ListenerInfo> listeners;
  Usage usage;

  void fields(auto& visit) { visit(version, uptime, event_loops, listeners, usage); }
};

struct StatsCursor {
  BootId boot;
  std::uint64_t revision = 0;

  void fields(auto& visit) { visit(boot, revision); }
};

struct StatsUpdate {
  StatsCursor cursor;
  NodeStatus status;
  std::vector<QueueReport> queues;
  std::optional<Traffic> traffic;

  void fields(auto& visit) { visit(cursor, status, queues, traffic); }
};

// Makes this node's updates, on the management executor.
class StatsUpdateWriter {
 public:
  explicit StatsUpdateWriter(const StatsSources& sources) : sources_(sources), started_at_(sources.executor.now()) {}

  void add_listener(ListenerInfo listener) { listeners_.push_back(std::move(listener)); }
  void count(const FlowKey& key, std::uint64_t amount) { other_traffic_.counts[key] += amount; }
  NodeStatus status() const;

  // Asks the event loops first, so that the update is current.
  void write(StatsCursor since, std::function<void(const StatsUpdate&)> done);
  void forget_if(const std::function<bool(QueueId)>& deleted);
  void forget_counts_if(const std::function<bool(const FlowKey&)>& deleted);

 private:
  void keep(QueueReport report);
  void follow_level();
  StatsUpdate changes_since(StatsCursor since) const;

  const StatsSources& sources_;
  TimePoint started_at_;
  std::vector<ListenerInfo> listeners_;
  FeatureLevel level_ = level_1;
  std::uint64_t revision_ = 0;
  std::map<std::uint64_t, QueueReport> reports_;  // By revision.
  std::unordered_map<QueueId, std::uint64_t> revisions_;
  Traffic other_traffic_;  // What HTTP requests did, which no connection counts.
  Traffic traffic_;
  std::uint64_t traffic_revision_ = 0;
  Lifetime lifetime_;
};

}  // namespace warren::server
