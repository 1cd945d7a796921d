// The cluster's metadata as one node holds it in memory. Readers get it from Metadata::read(); only the Editor
// changes it. Pointers into it last as long as the read does.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "cluster/consensus/cluster_view.hpp"
#include "cluster/placement/node_loads.hpp"
#include "server/catalog/bridge.hpp"
#include "server/catalog/commands.hpp"
#include "server/catalog/events.hpp"
#include "server/catalog/queue.hpp"
#include "server/catalog/records.hpp"

namespace warren::server {

struct StagedImport {
  NodeId node;  // The node that asked for the import.
  bool committed = false;
  AuditNote note;                                               // Of the commit, for the events that the parts leave.
  std::map<std::uint32_t, std::shared_ptr<const Batch>> parts;  // Those that are still to be applied.
};

// A change of a vhost that is too large for one command. See apply/unfinished.cpp.
struct UnfinishedChange {
  enum class Stage : std::uint8_t { ExchangePolicies, QueuePolicies, Deletion };

  Stage stage = Stage::ExchangePolicies;
  std::string next;  // The exchanges or queues from this name on have yet to be given their policies.
};

struct Catalog {
  FeatureLevel level = level_1;
  bool seeded = false;
  ByName<Vhost> vhosts;
  ManyByName<User> users;
  ByName<std::string> global_parameters;  // JSON.
  std::vector<cluster::Member> members;   // By name.
  // Oldest first, named NAME.old, then NAME.old-ID. See cluster::Configuration.
  std::vector<cluster::Member> displaced;
  History history;
  std::map<JobId, MoveJobPtr> jobs;  // Those that run, and the last hundred that ended.
  std::map<ImportId, StagedImport> imports;
  ByName<UnfinishedChange> unfinished;  // By vhost.
  CopyOnWriteMap<BridgeKey, BridgePlacement> bridges;
  Epoch last_bridge_epoch;
  JobId last_job;
  QueueId last_queue;
  std::uint64_t last_event = 0;

  // Derived from the above.
  CopyOnWriteMap<QueueId, QueuePtr> queues;  // Includes the queues of delayed exchanges, which no vhost lists.
  cluster::NodeLoads loads;
  CopyOnWriteMap<std::tuple<NodeId, BootId, ConnectionId, QueueId>, QueueId> owned;  // The exclusive queues.
  std::set<std::string> vhosts_to_sweep;                                             // Those with leftover bindings.

  // False in a scratch copy, whose exchanges still point to the matchers of the original.
  bool can_route = true;

  // The latest queues that were deleted on a condition, such as being empty, so that publishes which raced the deletion
  // can be refused. It is not stored, and nothing that is stored depends on it.
  std::deque<QueueId> deleted_on_condition;

  bool is_being_deleted(std::string_view vhost) const {
    const UnfinishedChange* change = find_named(unfinished, vhost);
    return change != nullptr && change->stage == UnfinishedChange::Stage::Deletion;
  }

  // Each gives null if there is none.
  const Vhost* vhost(std::string_view name) const { return find_named(vhosts, name); }
  const User* user(std::string_view name) const { return find_named(users, name); }
  const Exchange* exchange(std::string_view vhost, std::string_view name) const;
  QueuePtr queue(std::string_view vhost, std::string_view name) const;
  QueuePtr queue(QueueId id) const;
  MoveJobPtr job(JobId id) const;
  const cluster::Member* member(NodeId id) const;

  // Whether there is such an exchange, and it is the source of a binding.
  bool is_bound(std::string_view vhost_name, std::string_view source) const {
    const Vhost* found = vhost(vhost_name);
    return found != nullptr && found->bindings.has_source(source);
  }

  // Whether a deleted queue or exchange of that name has left bindings that are yet to be swept.
  bool has_leftovers(std::string_view vhost_name, Resource type, std::string_view name) const {
    const Vhost* found = vhost(vhost_name);
    return found != nullptr && found->bindings.deleted_end(type, name) != nullptr;
  }

  // Sorts them into `members` and `displaced`.
  void set_members(std::vector<cluster::Member> all);

  // Every node whose disk may hold a replica: the members, then the displaced.
  std::vector<cluster::Member> holders() const;

  // The first of the connection's exclusive queues.
  std::vector<QueueId> owned_by(const ConnectionRef& owner, std::size_t most = SIZE_MAX) const;

  // What ContinueImport would apply, or null.
  const Batch* next_import_part() const;

  // The command that carries on what is left of an import, of another large change or of a sweep. Nothing if all is
  // done.
  std::optional<Command> next_step() const;

  std::string node_name(NodeId id) const;
  std::string cluster_name() const;

  // The queues that a consumer who names this exchange chooses among. Empty unless it is sharded.
  std::vector<QueuePtr> shards(std::string_view vhost, std::string_view exchange) const;

  // The definition of the queue's policy, merged with that of its operator policy, in order of key.
  FieldTable effective_definition(const Queue& queue) const;
};

}  // namespace warren::server
