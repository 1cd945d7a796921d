#include "server/catalog/tables/rows.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/encodings.hpp"
#include "base/wire.hpp"
#include "server/catalog/policies/queue_arguments.hpp"

namespace warren::server {
namespace {

cluster::Cell cell(const std::string& text) { return text; }
cluster::Cell cell(std::string_view text) { return std::string(text); }
cluster::Cell cell(std::integral auto number) { return static_cast<std::int64_t>(number); }
template <class Tag, class Rep>
cluster::Cell cell(Tagged<Tag, Rep> id) {
  return static_cast<std::int64_t>(id.value());
}

TableRow row_in(Table table, const auto&... values) { return {table, {cell(values)...}}; }

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// JSON loses the types of numbers and the order of fields, so a table is stored twice: as JSON for people to read, and
// in the exact binary encoding.
std::string readable(const FieldTable& table) { return table.empty() ? "{}" : json_text(table_to_json(table)); }
std::string exact(const FieldTable& table) { return table.empty() ? "" : text::to_base64(wire::encode(table)); }

// A placement's lists are JSON, written by hand because a failover writes thousands of them at once.
std::string json_of(NodeId node) { return std::to_string(node.value()); }
std::string json_of(QueueId queue) { return std::to_string(queue.value()); }
std::string json_of(WallTime time) { return std::to_string(time.time_since_epoch().count()); }

std::string json_of(const cluster::InSyncReplica& copy) {
  return fmt::format(R"({{"node":{},"replica":{},"boot":{},"lost":{}}})", copy.node.value(), copy.replica.value(),
                     copy.boot.value(), copy.lost);
}

std::string json_of(const cluster::UncheckedCopy& copy) {
  return fmt::format(R"({{"node":{},"after":[{},{}],"before":{},"known":[{},{}],"forfeited":{}}})", copy.node.value(),
                     copy.after.epoch.value(), copy.after.counter, copy.before.value(), copy.known.epoch.value(),
                     copy.known.counter, copy.forfeited);
}

std::string json_list(const auto& items) {
  std::string list;
  for (const auto& item : items) list += (list.empty() ? "" : ",") + json_of(item);
  return "[" + list + "]";
}

// For a column that a later level added, which is left off the row while it is blank.
std::string json_list_or_blank(const auto& items) { return items.empty() ? std::string() : json_list(items); }

cluster::TableSchema queues_schema() {
  return {"queues",
          {"id",
           "vhost",
           "name",
           "type",
           "durable",
           "auto_delete",
           "owner_node",
           "owner_boot",
           "owner_connection",
           "arguments",
           "arguments_exact",
           "delays_for",
           {"policy", level_2},
           {"operator_policy", level_2}},
          1};
}

cluster::TableSchema placements_schema() {
  return {"placements",
          {"queue",
           "version",
           "epoch",
           "master",
           "master_boot",
           "mirrors",
           "in_sync",
           "redelivered_epoch",
           "redelivered_counter",
           "successor",
           "sync_requested",
           {"eligible", level_2},
           {"unchecked", level_2},
           {"master_check", level_2},
           {"verification", level_2}},
          1};
}

cluster::TableSchema bridges_schema() {
  cluster::TableSchema schema{"bridges", {}, 5};
  for (const char* column :
       {"vhost", "kind", "name", "upstream", "upstream_name", "node", "boot", "epoch", "previous"}) {
    schema.columns.push_back({column, level_2});
  }
  return schema;
}

cluster::TableSchema events_schema() {
  return {"events",
          {"id",
           "time_ms",
           "kind",
           "what",
           "node",
           "vhost",
           "name",
           "author",
           "text",
           "count",
           {"address", level_2},
           {"protocol", level_2},
           {"client", level_2},
           {"messages", level_2},
           {"other_queues", level_2}},
          1};
}

}  // namespace

const std::vector<cluster::TableSchema>& catalog_schema() {
  static const std::vector<cluster::TableSchema> tables = {
      {"counters", {"name", "value"}, 1},
      {"global_parameters", {"name", "value"}, 1},
      {"users",
       {"name",
        "password_hash",
        "hashing_algorithm",
        "tags",
        "limits",
        "loopback_only",
        "default_password",
        {"logouts", level_2}},
       1},
      {"vhosts", {"name", "description", "tags", "tracing", "default_queue_type", "limits"}, 1},
      {"permissions", {"vhost", "user", "configure", "write", "read"}, 2},
      {"topic_permissions", {"vhost", "user", "exchange", "write", "read"}, 3},
      {"parameters", {"vhost", "component", "name", "value", {"state", level_2}}, 3},
      {"policies", {"vhost", "kind", "name", "pattern", "apply_to", "priority", "definition", "definition_exact"}, 3},
      {"exchanges",
       {"vhost",
        "name",
        "type",
        "durable",
        "auto_delete",
        "internal",
        "arguments",
        "arguments_exact",
        {"policy", level_2}},
       2},
      queues_schema(),
      placements_schema(),
      {"bindings",
       {"vhost", "source", "destination_type", "destination", "routing_key", "arguments_key", "arguments",
        "arguments_exact"},
       6},
      events_schema(),
      {"jobs", {"id", "vhost", "queue", "target", "state", "moved", "total", "reason", "author", "job_exact"}, 1},
      {"imports", {{"id", level_2}, {"position", level_2}, {"node", level_2}, {"part_exact", level_2}}, 2},
      {"unfinished_changes", {{"vhost", level_2}, {"stage", level_2}, {"next", level_2}}, 1},
      bridges_schema(),
  };
  return tables;
}

TableRow counter_row(const std::string& name, std::uint64_t value) { return row_in(Table::Counters, name, value); }

TableRow global_parameter_row(const std::string& name, const std::string& json) {
  return row_in(Table::GlobalParameters, name, json);
}

TableRow parameter_row(const Vhost& vhost, const std::string& component, const std::string& name,
                       const std::string& json) {
  return row_in(Table::Parameters, vhost.name, component, name, json,
                std::string_view(vhost.started.contains({component, name}) ? "started" : ""));
}

TableRow row_of(const User& user) {
  return row_in(Table::Users, user.name, user.password.hash, user.password.algorithm, json_text(user.tags),
                json_text(user.limits), user.loopback_only, user.default_password, json_list_or_blank(user.logouts));
}

TableRow row_of(const Vhost& vhost) {
  return row_in(Table::Vhosts, vhost.name, vhost.description, json_text(vhost.tags), vhost.tracing,
                name_of(vhost.default_queue_type), json_text(vhost.limits));
}

TableRow row_of(const Vhost& vhost, const std::string& user, const Permission& permission) {
  return row_in(Table::Permissions, vhost.name, user, permission.configure.text(), permission.write.text(),
                permission.read.text());
}

TableRow row_of(const Vhost& vhost, const std::string& user, const std::string& exchange,
                const TopicPermission& permission) {
  return row_in(Table::TopicPermissions, vhost.name, user, exchange, permission.write, permission.read);
}

TableRow row_of(const Vhost& vhost, PolicyKind kind, const Policy& policy) {
  const std::string_view kind_name = kind == PolicyKind::Operator ? "operator" : "regular";
  return row_in(Table::Policies, vhost.name, kind_name, policy.name, policy.pattern.text(), policy.apply_to,
                policy.priority, readable(policy.definition), exact(policy.definition));
}

TableRow row_of(const Vhost& vhost, const Exchange& exchange) {
  return row_in(Table::Exchanges, vhost.name, exchange.name, name_of(exchange.type), exchange.durable,
                exchange.auto_delete, exchange.internal, readable(exchange.arguments), exact(exchange.arguments),
                exchange.policy);
}

TableRow row_of(const Vhost& vhost, const Binding& binding) {
  return row_in(Table::Bindings, vhost.name, binding.source, name_of(binding.destination_type), binding.destination,
                binding.routing_key, text::to_base64(canonical_form(binding.arguments)), readable(binding.arguments),
                exact(binding.arguments));
}

TableRow row_of(const Queue& queue) {
  const ConnectionRef owner = queue.owner.value_or(ConnectionRef{});
  return row_in(Table::Queues, queue.id, queue.vhost, queue.name, name_of(queue.type), queue.durable, queue.auto_delete,
                owner.node, owner.boot, owner.connection, readable(queue.arguments), exact(queue.arguments),
                queue.delays_for, queue.delays_for.empty() ? queue.policy : "", queue.operator_policy);
}

TableRow row_of(QueueId queue, const cluster::Placement& placement) {
  const auto row_with = [&](const auto&... added) {
    return row_in(Table::Placements, queue, placement.version, placement.epoch, placement.master, placement.master_boot,
                  json_list(placement.mirrors), json_list(placement.in_sync), placement.redelivered_through.epoch,
                  placement.redelivered_through.counter, placement.successor, placement.sync_requested, added...);
  };
  const auto check = static_cast<int>(placement.check);
  const auto verification = static_cast<int>(placement.verification);
  if (placement.eligible.empty() && placement.unchecked.empty() && check == 0 && verification == 0) return row_with();
  return row_with(json_list(placement.eligible), json_list(placement.unchecked), check, verification);
}

TableRow row_of(const Event& event) {
  return row_in(Table::Events, event.id, event.time.time_since_epoch().count(), name_of(event.kind), event.action,
                event.node, event.vhost, event.name, event.author, event.text, event.count, event.client.address,
                event.client.protocol, event.client.name,
                event.messages ? std::to_string(*event.messages) : std::string(),
                json_list_or_blank(event.other_queues));
}

TableRow import_row(ImportId import, std::uint32_t position, NodeId node, const Batch* part) {
  return row_in(Table::Imports, import, position, node,
                part ? text::to_base64(wire::encode(*part, highest_level)) : "");
}

TableRow import_commit_row(ImportId id, const StagedImport& import) {
  return row_in(Table::Imports, id, import_commit_position, import.node,
                text::to_base64(wire::encode(import.note, highest_level)));
}

TableRow row_of(const std::string& vhost, const UnfinishedChange& change) {
  return row_in(Table::UnfinishedChanges, vhost, static_cast<int>(change.stage), change.next);
}

TableRow row_of(const BridgeKey& bridge, const BridgePlacement& placement) {
  return row_in(Table::Bridges, bridge.vhost, static_cast<int>(bridge.kind), bridge.name, bridge.upstream,
                bridge.upstream_name, placement.node, placement.boot, placement.epoch, placement.previous);
}

TableRow row_of(const MoveJob& job) {
  return row_in(Table::Jobs, job.id, job.vhost, job.queue_name, job.target_name, name_of(job.state), job.progress.moved,
                job.progress.total, job.reason, job.author, text::to_base64(wire::encode(job, highest_level)));
}

}  // namespace warren::server
