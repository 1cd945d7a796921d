#include "server/session/registry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "server/catalog/metadata.hpp"
#include "server/session/session.hpp"

namespace warren::server::session {
namespace {

constexpr int loop_index_bits = 16;  // The lowest bits of a connection's id hold the index of its loop.
constexpr Duration lease_poll_interval = 20ms;
constexpr Duration shutdown_timeout = 1s;

std::string trouble_in(const cluster::ClusterView& view) {
  return view.trouble.empty() ? "this node is not serving clients" : view.trouble;
}

// Empty if the session's vhost and user are both still there.
std::string what_was_deleted(const Catalog& catalog, const Changes& changes, const Session& session) {
  if (!catalog.vhost(session.vhost()) || std::ranges::count(changes.deleted_vhosts, session.vhost()) > 0) {
    return fmt::format("vhost '{}' is deleted", session.vhost());
  }
  const Principal& user = session.principal();
  const bool deleted = !catalog.user(user.name) || std::ranges::count(changes.deleted_users, user.name) > 0;
  return deleted && user.is_catalog_user() ? fmt::format("user '{}' is deleted", user.name) : "";
}

}  // namespace

Registry::Registry(Services services, const Settings& settings, std::uint32_t loop, std::uint64_t seed)
    : context_(services, settings, seed),
      last_id_(loop),
      lease_poll_(services.executor),
      shutdown_timer_(services.executor) {}

Result<> Registry::check_accepting() const {
  if (shutdown_reason_) return Error{ErrorCode::Unavailable, *shutdown_reason_};
  if (context_.consensus.serving(context_.executor.now())) return {};
  return Error{ErrorCode::Unavailable, trouble_in(*context_.consensus.view())};
}

ConnectionRef Registry::new_connection_ref() {
  const cluster::ClusterViewPtr view = context_.consensus.view();
  last_id_ = ConnectionId(last_id_.value() + (1U << loop_index_bits));
  return {view->self, view->boot, last_id_};
}

void Registry::add(std::unique_ptr<Connection> connection) {
  Session& session = connection->session();
  session.on_expired = [&added = *connection] { added.force_close("the login has expired"); };
  session.notices.report = [&added = *connection] { return added.report(); };
  connections_.emplace(session.connection()->connection, std::move(connection));
}

void Registry::remove(ConnectionId id) {
  context_.executor.post(lifetime_.guard([this, id] {
    connections_.erase(id);
    if (connections_.empty()) finish_shutdown();
  }));
}

void Registry::keep(std::shared_ptr<void> owner) {
  const void* address = owner.get();
  kept_.emplace(address, std::move(owner));
}

void Registry::discard(const void* owner) {
  context_.executor.post(lifetime_.guard([this, owner] { kept_.erase(owner); }));
}

// A lease can lapse and be renewed between two views, so a view is not enough to wake those who found it lapsed.
bool Registry::serving() {
  if (context_.consensus.serving(context_.executor.now())) return true;
  if (lease_poll_.pending()) return false;
  lease_poll_.start(lease_poll_interval, [this] {
    if (serving()) notify_all();
  });
  return false;
}

bool Registry::may_read(const Session& session) { return !session.has_too_much_unanswered() && serving(); }

void Registry::on_view(const cluster::ClusterViewPtr& view) {
  if (view->service == cluster::Service::Out) close_all(trouble_in(*view));
}

void Registry::on_changes(const Changes& changes) {
  if (!changes.everything && changes.deleted_users.empty() && changes.deleted_vhosts.empty() &&
      changes.restricted_users.empty()) {
    return;
  }
  for (const auto& [id, connection] : connections_) {
    if (!connection->is_open()) continue;
    Session& session = connection->session();
    const std::string reason = what_was_deleted(*context_.metadata.read(), changes, session);
    if (!reason.empty()) {
      connection->force_close(reason);
    } else if (changes.everything || std::ranges::binary_search(changes.restricted_users, session.principal().name)) {
      session.cancel_forbidden_consumers();
    }
  }
}

void Registry::set_alarm(std::optional<ResourceAlarm> alarm) {
  context_.alarm = alarm;
  notify_all();
}

bool Registry::close(ConnectionId id, std::string_view reason) {
  const auto found = connections_.find(id);
  if (found == connections_.end()) return false;
  found->second->force_close(reason);
  return true;
}

void Registry::shut_down(std::string_view reason, Task done) {
  shutdown_reason_ = reason;
  on_shut_down_ = std::move(done);
  close_all(reason);
  shutdown_timer_.start(connections_.empty() ? 0s : shutdown_timeout, [this] {
    connections_.clear();
    finish_shutdown();
  });
}

void Registry::notify_all() {
  for (const auto& [id, connection] : connections_) connection->on_node_changed();
}

void Registry::close_all(std::string_view reason) {
  for (const auto& [id, connection] : connections_) connection->force_close(reason);
  context_.departures.finish_all();
}

void Registry::finish_shutdown() {
  shutdown_timer_.cancel();
  if (on_shut_down_) context_.executor.post(std::exchange(on_shut_down_, {}));
}

std::vector<ConnectionReport> Registry::report_connections() const {
  std::vector<ConnectionReport> reports;
  for (const auto& [id, connection] : connections_) {
    if (connection->is_open()) reports.push_back(connection->report());
  }
  return reports;
}

// Forgets what was counted for vhosts and exchanges that are gone.
void Registry::prune_totals() {
  const CatalogGuard catalog = context_.metadata.read();
  std::erase_if(context_.totals, [&](const auto& entry) { return !catalog->vhost(entry.first); });
  for (const auto& entry : context_.totals) {
    std::erase_if(entry.second->exchanges,
                  [&](const auto& named) { return !catalog->exchange(entry.first, named.first); });
  }
}

TrafficReport Registry::report_traffic() {
  prune_totals();
  std::map<std::string_view, VhostTraffic> by_vhost;
  for (const auto& [vhost, totals] : context_.totals) {
    VhostTraffic& traffic = by_vhost[vhost] = {.vhost = vhost,
                                               .received_bytes = totals->received_bytes,
                                               .sent_bytes = totals->sent_bytes,
                                               .counters = totals->counters,
                                               .missed = totals->missed};
    for (const auto& [name, exchange] : totals->exchanges) {
      traffic.exchanges.push_back({name, exchange.published_in, exchange.published_out});
    }
  }
  for (const auto& [id, connection] : connections_) {
    const auto found = by_vhost.find(connection->session().vhost());
    if (!connection->session().was_opened() || found == by_vhost.end()) continue;
    if (connection->is_open()) ++found->second.connections;
    connection->add_to(found->second);
  }

  TrafficReport report{context_.churn, {}};
  for (auto& [vhost, traffic] : by_vhost) report.vhosts.push_back(std::move(traffic));
  return report;
}

}  // namespace warren::server::session
