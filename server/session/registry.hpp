// The client connections of one event loop, of every protocol. It owns them, passes on what happens to the node, and
// reports on them to the statistics. Construct, call and destroy it on that loop.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/changes.hpp"
#include "server/session/context.hpp"

namespace warren::server::session {

class Session;

// What a protocol implements for each of its connections.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual Session& session() = 0;

  // Whether the client has entered its vhost, and has not been told to leave.
  virtual bool is_open() const = 0;

  // Tells the client why it must leave. The connection calls Registry::remove when it has ended.
  virtual void force_close(std::string_view reason) = 0;

  // An alarm or the node's lease has changed, and with it whether the client's input may be read.
  virtual void on_node_changed() = 0;

  virtual ConnectionReport report() const = 0;

  // Adds its bytes, and calls Channel::add_to for each of its channels.
  virtual void add_to(VhostTraffic& traffic) const = 0;
};

class Registry {
 public:
  Registry(Services services, const Settings& settings, std::uint32_t loop, std::uint64_t seed);

  // For protocols.

  Context& context() { return context_; }

  // Unavailable, with the reason, while new clients should be turned away.
  Result<> check_accepting() const;

  // An identity for a new connection's Session. It is unique in the cluster.
  ConnectionRef new_connection_ref();

  void add(std::unique_ptr<Connection> connection);

  // Destroys the connection, after the current task.
  void remove(ConnectionId id);

  // Owns something that has a session but no connection, such as an HTTP request, so that it is destroyed before the
  // parts of the node that it uses. discard() destroys it sooner, after the current task.
  void keep(std::shared_ptr<void> owner);
  void discard(const void* owner);

  // While this is false, a client's input must wait. Each connection hears on_node_changed when that is over.
  bool serving();

  // Whether more of this client's input may be read: the node is serving, and queues have answered enough of what the
  // client has published. If not, ask again at on_node_changed and at the end of each batch.
  bool may_read(const Session& session);

  // For the node.

  // Clients wait while the node is paused, and are closed once it is out of the cluster.
  void on_view(const cluster::ClusterViewPtr& view);

  // Closes the connections of a vhost or a user that was deleted, even if one of the same name exists by now.
  // Cancels the consumers that a change of permissions forbids.
  void on_changes(const Changes& changes);

  // Connections stop being read at their next publish. Nullopt lifts the alarm.
  void set_alarm(std::optional<ResourceAlarm> alarm);

  // False if there is no such connection.
  bool close(ConnectionId id, std::string_view reason);

  // Refuses new clients, closes all, and completes when they are gone, within about a second.
  void shut_down(std::string_view reason, Task done);

  // The open connections, with their channels and consumers.
  std::vector<ConnectionReport> report_connections() const;
  TrafficReport report_traffic();

 private:
  void notify_all();
  void close_all(std::string_view reason);
  void finish_shutdown();
  void prune_totals();

  Context context_;
  std::map<ConnectionId, std::unique_ptr<Connection>> connections_;
  std::map<const void*, std::shared_ptr<void>> kept_;
  ConnectionId last_id_;
  Timer lease_poll_;
  std::optional<std::string> shutdown_reason_;
  Task on_shut_down_;
  Timer shutdown_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server::session
