// Rebuilds a catalog from its rows. Cells are read in the order in which rows.cpp writes them.
#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <nlohmann/json.hpp>

#include "base/check.hpp"
#include "base/encodings.hpp"
#include "base/wire.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/editor.hpp"
#include "server/catalog/apply/unfinished.hpp"
#include "server/catalog/level_1.hpp"
#include "server/catalog/policies/policies.hpp"
#include "server/catalog/policies/queue_arguments.hpp"
#include "server/catalog/tables/rows.hpp"

namespace warren::server {
namespace {

constexpr const char* rows_are_sound = "the catalog's tables hold what the catalog wrote";

template <class T>
T sound(Result<T> result) {
  WARREN_CHECK(result, rows_are_sound);
  return std::move(*result);
}

class Cells {
 public:
  explicit Cells(const cluster::Row& row) : row_(&row) {}

  const std::string& text() { return next<std::string>(); }
  std::int64_t integer() { return next<std::int64_t>(); }
  std::uint64_t count() { return static_cast<std::uint64_t>(integer()); }
  bool flag() { return integer() != 0; }
  template <class Id>
  Id id() {
    return Id(static_cast<decltype(Id().value())>(integer()));
  }
  nlohmann::json json() { return nlohmann::json::parse(text()); }
  nlohmann::json json_or_null() {
    const std::string& json = text();
    return json.empty() ? nlohmann::json() : nlohmann::json::parse(json);
  }
  QueueType queue_type() { return queue_type_named(text()); }

  FieldTable table() {
    text();  // Skips the readable JSON copy.
    return exact<FieldTable>();
  }

  template <class T>
  T exact() {
    const std::string& encoded = text();
    if (encoded.empty()) return {};
    auto value = wire::decode<T>(text::from_base64(encoded).value_or(""));
    WARREN_CHECK(value, rows_are_sound);
    return std::move(value).value_or(T{});
  }

  bool at_end() const { return at_ >= row_->size(); }
  Cells& skip_to_last() {
    at_ = row_->size() - 1;
    return *this;
  }

 private:
  template <class T>
  const T& next() {
    static const T left_off{};  // A row need not have the cells that later levels added.
    if (at_ >= row_->size()) return left_off;
    WARREN_CHECK(std::holds_alternative<T>((*row_)[at_]), rows_are_sound);
    return std::get<T>((*row_)[at_++]);
  }

  const cluster::Row* row_;
  std::size_t at_ = 0;
};

cluster::InSyncReplica replica_from(const nlohmann::json& copy) {
  return {NodeId(copy.at("node").get<std::uint64_t>()), ReplicaId(copy.at("replica").get<std::uint64_t>()),
          BootId(copy.at("boot").get<std::uint64_t>()), copy.at("lost").get<bool>()};
}

cluster::UncheckedCopy unchecked_copy_from(const nlohmann::json& copy) {
  const auto id = [&copy](const char* key) {
    return cluster::MessageId{Epoch(copy.at(key).at(0).get<std::uint32_t>()), copy.at(key).at(1).get<std::uint64_t>()};
  };
  return {NodeId(copy.at("node").get<std::uint64_t>()), id("after"), Epoch(copy.at("before").get<std::uint32_t>()),
          id("known"), copy.at("forfeited").get<bool>()};
}

class Restorer {
 public:
  explicit Restorer(Catalog& catalog) : catalog_(catalog), editor_(catalog, nullptr, changes_, context_) {}

  Editor& editor() { return editor_; }

  void counter(Cells row) {
    const std::string& name = row.text();
    if (name == "seeded") catalog_.seeded = row.flag();
    if (name == "last_queue") catalog_.last_queue = row.id<QueueId>();
    if (name == "last_event") catalog_.last_event = row.count();
    if (name == "last_job") catalog_.last_job = row.id<JobId>();
    if (name == "last_bridge_epoch") catalog_.last_bridge_epoch = row.id<Epoch>();
  }

  void global_parameter(Cells row) {
    const std::string& name = row.text();
    catalog_.global_parameters[name] = row.text();
  }

  void user(Cells row) {
    User user{.name = row.text(),
              .password = {row.text(), row.text()},
              .tags = row.json().get<std::vector<std::string>>(),
              .limits = row.json().get<Limits>(),
              .loopback_only = row.flag(),
              .default_password = row.flag()};
    for (const auto& expiry : row.json_or_null()) user.logouts.emplace(Milliseconds(expiry.get<std::int64_t>()));
    catalog_.users.put(user.name, user);
  }

  void vhost(Cells row) {
    const Vhost vhost{.name = row.text(),
                      .description = row.text(),
                      .tags = row.json().get<std::vector<std::string>>(),
                      .tracing = row.flag(),
                      .default_queue_type = row.queue_type(),
                      .limits = row.json().get<Limits>()};
    catalog_.vhosts[vhost.name] = vhost;
  }

  void permission(Cells row) {
    sound(apply(editor_, PutPermission{row.text(), row.text(), row.text(), row.text(), row.text()}));
  }

  void topic_permission(Cells row) {
    sound(apply(editor_, PutTopicPermission{row.text(), row.text(), row.text(), row.text(), row.text()}));
  }

  void parameter(Cells row) {
    Vhost& host = owner(row);
    const std::string& component = row.text();
    const std::string& name = row.text();
    host.parameters[component][name] = row.text();
    if (row.text() == "started") host.started.emplace(component, name);
  }

  void bridge(Cells row) {
    BridgeKey key{row.text(), static_cast<BridgeKind>(row.integer()), row.text(), row.text(), row.text()};
    catalog_.bridges.put(std::move(key), {row.id<NodeId>(), row.id<BootId>(), row.id<Epoch>(), row.id<NodeId>()});
  }

  void policy(Cells row) {
    Vhost& host = owner(row);
    ByName<Policy>& policies = row.text() == "operator" ? host.operator_policies : host.policies;
    const Policy policy{row.text(), Pattern::accepted(row.text()), row.text(), row.integer(), row.table()};
    policies[policy.name] = policy;
  }

  void exchange(Cells row) {
    Vhost& host = owner(row);
    editor_.add_exchange(host, {.name = row.text(),
                                .type = sound(exchange_type_named(row.text())),
                                .durable = row.flag(),
                                .auto_delete = row.flag(),
                                .internal = row.flag(),
                                .arguments = row.table(),
                                .policy = row.text()});
  }

  void placement(Cells row) {
    cluster::Placement& placement = placements_[row.id<QueueId>()];
    placement = {row.id<cluster::PlacementVersion>(), row.id<Epoch>(), row.id<NodeId>(), row.id<BootId>()};
    for (const auto& node : row.json()) placement.mirrors.emplace_back(node.get<std::uint64_t>());
    for (const auto& copy : row.json()) placement.in_sync.push_back(replica_from(copy));
    placement.redelivered_through = {row.id<Epoch>(), row.count()};
    placement.successor = row.id<NodeId>();
    placement.sync_requested = row.flag();
    if (row.at_end()) return;
    for (const auto& copy : row.json()) placement.eligible.push_back(replica_from(copy));
    for (const auto& copy : row.json()) placement.unchecked.push_back(unchecked_copy_from(copy));
    placement.check = static_cast<cluster::MasterCheck>(row.integer());
    placement.verification = static_cast<cluster::Verification>(row.integer());
  }

  void queue(Cells row) {
    Queue queue{row.id<QueueId>(), row.text(), row.text(), row.queue_type(), row.flag(), row.flag()};
    const ConnectionRef connection{row.id<NodeId>(), row.id<BootId>(), row.id<ConnectionId>()};
    if (connection.node) queue.owner = connection;
    queue.arguments = row.table();
    queue.delays_for = row.text();
    queue.policy = row.text();
    queue.operator_policy = row.text();
    queue.placement = std::move(placements_.at(queue.id));
    derive_settings(queue, catalog_.vhosts.at(queue.vhost));
    editor_.add_queue(std::move(queue));
  }

  void binding(Cells row) {
    Vhost& host = owner(row);
    Binding binding{row.text(), row.text() == "queue" ? Resource::Queue : Resource::Exchange, row.text(), row.text()};
    row.text();  // The part of the key that stands for the arguments.
    binding.arguments = row.table();
    editor_.restore_binding(host, binding);
  }

  void job(Cells row) { editor_.put_job(row.skip_to_last().exact<MoveJob>()); }

  void import_part(Cells row) {
    StagedImport& import = catalog_.imports[row.id<ImportId>()];
    const auto position = static_cast<std::uint32_t>(row.count());
    import.node = row.id<NodeId>();
    if (position == import_commit_position) {
      import.committed = true;
      import.note = row.exact<AuditNote>();
    } else {
      import.parts[position] = std::make_shared<const Batch>(row.exact<Batch>());
    }
  }

  void unfinished_change(Cells row) {
    UnfinishedChange& change = catalog_.unfinished[row.text()];
    change = {static_cast<UnfinishedChange::Stage>(row.integer()), row.text()};
  }

  void event(Cells row) {
    Event event{.id = row.count(), .time = WallTime(Milliseconds(row.integer()))};
    const std::string& kind_name = row.text();
    for (const EventKind kind : event_kinds) {
      if (name_of(kind) == kind_name) event.kind = kind;
    }
    for (std::string* text : {&event.action, &event.node, &event.vhost, &event.name, &event.author, &event.text}) {
      *text = row.text();
    }
    event.count = row.count();
    event.client = {row.text(), row.text(), row.text()};
    if (const auto messages = row.json_or_null(); !messages.is_null()) event.messages = messages.get<std::uint64_t>();
    for (const auto& queue : row.json_or_null()) event.other_queues.emplace_back(queue.get<std::uint64_t>());
    catalog_.history.of(event.kind).push_back(std::move(event));
  }

 private:
  Vhost& owner(Cells& row) { return catalog_.vhosts.at(row.text()); }

  Catalog& catalog_;
  Changes changes_;
  CommandContext context_;
  Editor editor_;
  // In one block, which goes back to the system afterwards. A node for each would leave holes among the queues.
  boost::unordered_flat_map<QueueId, cluster::Placement> placements_;
};

}  // namespace

Catalog restore_catalog(const cluster::TableReader& read_table, const std::vector<cluster::Member>& members,
                        FeatureLevel level) {
  // Each needs only those before it.
  constexpr std::pair<Table, void (Restorer::*)(Cells)> readers[] = {
      {Table::Counters, &Restorer::counter},
      {Table::GlobalParameters, &Restorer::global_parameter},
      {Table::Users, &Restorer::user},
      {Table::Vhosts, &Restorer::vhost},
      {Table::Permissions, &Restorer::permission},
      {Table::TopicPermissions, &Restorer::topic_permission},
      {Table::Parameters, &Restorer::parameter},
      {Table::Policies, &Restorer::policy},
      {Table::Exchanges, &Restorer::exchange},
      {Table::Placements, &Restorer::placement},
      {Table::Queues, &Restorer::queue},
      {Table::Bindings, &Restorer::binding},
      {Table::Events, &Restorer::event},
      {Table::Jobs, &Restorer::job},
      {Table::Imports, &Restorer::import_part},
      {Table::UnfinishedChanges, &Restorer::unfinished_change},
      {Table::Bridges, &Restorer::bridge},
  };

  Catalog catalog;
  // Restore as at the highest level, so that stored patterns are accepted without being validated again.
  catalog.level = highest_level;
  catalog.set_members(members);
  Restorer restorer(catalog);
  for (const auto& [table, read] : readers) {
    read_table(static_cast<std::size_t>(table),
               [&, take = read](const cluster::Row& row) { (restorer.*take)(Cells(row)); });
  }
  for (auto& events : catalog.history.by_kind) std::ranges::sort(events, {}, &Event::id);
  catalog.level = level;
  if (level < feature::decided_commands) level1::find_policies(restorer.editor());
  anticipate_settings(restorer.editor());
  return catalog;
}

}  // namespace warren::server
