#include "server/amqp/endpoint.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "server/amqp/connection.hpp"
#include "server/amqp/loop.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server::amqp {
namespace {

constexpr int loop_index_bits = 16;  // The lowest of a connection's id.
constexpr Duration lease_poll_interval = 20ms;
constexpr Duration shutdown_max = 1s;

std::string trouble_in(const cluster::ClusterView& view) {
  return view.trouble.empty() ? "this node is not serving clients" : view.trouble;
}

}  // namespace

class Endpoint::State final : public Loop {
 public:
  State(Services services, Settings limits, std::uint32_t index, std::uint64_t seed)
      : Loop(services, std::move(limits), seed), last_id_(index), lease_poll_(executor), shutdown_timer_(executor) {}

  // A lease can lapse and be renewed between two views, so a view is not enough to wake those who found it lapsed.
  bool serving() override {
    if (consensus.serving(executor.now())) return true;
    if (lease_poll_.pending()) return false;
    lease_poll_.start(lease_poll_interval, [this] {
      if (serving()) reconsider_all();
    });
    return false;
  }

  void forget(ConnectionId connection) override {
    executor.post(lifetime.guard([this, connection] {
      connections.erase(connection);
      if (connections.empty()) finish_shutdown();
    }));
  }

  void accept(StreamPtr stream) {
    const cluster::ClusterViewPtr view = consensus.view();
    std::optional<std::string> refusal = shutdown_reason_;
    if (!refusal && !consensus.serving(executor.now())) refusal = trouble_in(*view);
    last_id_ = ConnectionId(last_id_.value() + (1U << loop_index_bits));
    const ConnectionRef reference{view->self, view->boot, last_id_};
    connections.emplace(last_id_, std::make_unique<Connection>(*this, std::move(stream), reference, refusal));
  }

  void reconsider_all() {
    for (const auto& [id, connection] : connections) connection->reconsider();
  }

  void close_if(std::string_view reason, const auto& chosen) {
    for (const auto& [id, connection] : connections) {
      if (chosen(*connection)) connection->abort({ReplyCode::ConnectionForced, std::string(reason)});
    }
  }

  void shut_down(std::string_view reason, Task done) {
    shutdown_reason_ = reason;
    on_shut_down_ = std::move(done);
    close_if(reason, [](const Connection&) { return true; });
    shutdown_timer_.start(connections.empty() ? 0s : shutdown_max, [this] {
      connections.clear();
      finish_shutdown();
    });
  }

  // What was counted for vhosts and exchanges that are gone.
  void prune_tallies() {
    const CatalogGuard catalog = metadata.read();
    std::erase_if(tallies, [&](const auto& entry) { return !catalog->vhost(entry.first); });
    for (const auto& entry : tallies) {
      std::erase_if(entry.second->exchanges,
                    [&](const auto& named) { return !catalog->exchange(entry.first, named.first); });
    }
  }

  std::map<ConnectionId, std::unique_ptr<Connection>> connections;

 private:
  void finish_shutdown() {
    shutdown_timer_.cancel();
    if (on_shut_down_) executor.post(std::exchange(on_shut_down_, {}));
  }

  ConnectionId last_id_;
  Timer lease_poll_;
  std::optional<std::string> shutdown_reason_;
  Task on_shut_down_;
  Timer shutdown_timer_;
};

Endpoint::Endpoint(Services services, Settings settings, std::uint32_t loop, std::uint64_t seed)
    : state_(std::make_unique<State>(services, std::move(settings), loop, seed)) {}

Endpoint::~Endpoint() = default;

void Endpoint::accept(StreamPtr stream) { state_->accept(std::move(stream)); }

void Endpoint::on_view(const cluster::ClusterViewPtr& view) {
  if (view->service == cluster::Service::Out)
    state_->close_if(trouble_in(*view), [](const Connection&) { return true; });
}

void Endpoint::close_orphans(const Changes& changes) {
  if (!changes.everything && changes.deleted_users.empty() && changes.deleted_vhosts.empty()) return;
  const auto reason_to_close = [&](const Connection& connection) -> std::string {
    const CatalogGuard catalog = state_->metadata.read();
    if (!catalog->vhost(connection.vhost) || std::ranges::count(changes.deleted_vhosts, connection.vhost) > 0) {
      return fmt::format("vhost '{}' is deleted", connection.vhost);
    }
    const bool user_stays =
        catalog->user(connection.user) && std::ranges::count(changes.deleted_users, connection.user) == 0;
    return user_stays ? "" : fmt::format("user '{}' is deleted", connection.user);
  };
  for (const auto& [id, connection] : state_->connections) {
    if (!connection->is_open()) continue;
    if (const std::string reason = reason_to_close(*connection); !reason.empty()) close(id, reason);
  }
}

void Endpoint::set_alarm(std::optional<std::string> reason) {
  state_->alarm = std::move(reason);
  state_->reconsider_all();
}

bool Endpoint::close(ConnectionId id, std::string_view reason) {
  const auto found = state_->connections.find(id);
  if (found == state_->connections.end()) return false;
  found->second->abort({ReplyCode::ConnectionForced, std::string(reason)});
  return true;
}

void Endpoint::shut_down(std::string_view reason, Task done) { state_->shut_down(reason, std::move(done)); }

std::vector<ConnectionReport> Endpoint::report_connections() const {
  std::vector<ConnectionReport> reports;
  for (const auto& [id, connection] : state_->connections) {
    if (connection->is_open()) reports.push_back(connection->report());
  }
  return reports;
}

TrafficReport Endpoint::report_traffic() const {
  state_->prune_tallies();
  std::map<std::string_view, VhostTraffic> by_vhost;
  for (const auto& [vhost, tally] : state_->tallies) {
    VhostTraffic& traffic = by_vhost[vhost] = {.vhost = vhost,
                                               .received_bytes = tally->received_bytes,
                                               .sent_bytes = tally->sent_bytes,
                                               .counters = tally->counters};
    for (const auto& [name, exchange] : tally->exchanges) {
      traffic.exchanges.push_back({name, exchange.published_in, exchange.published_out});
    }
  }
  for (const auto& [id, connection] : state_->connections) {
    const auto found = by_vhost.find(connection->vhost);
    if (connection->tally && found != by_vhost.end()) connection->add_to(found->second);
  }

  TrafficReport report{state_->churn, {}};
  for (auto& [vhost, traffic] : by_vhost) report.vhosts.push_back(std::move(traffic));
  return report;
}

}  // namespace warren::server::amqp
