// The catalog as tables that an operator can read with sqlite3. Their names, order and columns are part of the disk
// format: add at the end. What can be derived without a library, such as a queue's settings, is not stored.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/consensus/state_machine.hpp"
#include "server/catalog/catalog.hpp"

namespace warren::server {

enum class Table : std::uint8_t {
  Counters,
  GlobalParameters,
  Users,
  Vhosts,
  Permissions,
  TopicPermissions,
  Parameters,
  Policies,
  Exchanges,
  Queues,
  Placements,
  Bindings,
  Events,
  Jobs,
  Imports,
  UnfinishedChanges,
  Bridges,
};

const std::vector<cluster::TableSchema>& catalog_schema();

struct TableRow {
  Table table = Table::Counters;
  cluster::Row cells;
};

TableRow counter_row(const std::string& name, std::uint64_t value);
TableRow global_parameter_row(const std::string& name, const std::string& json);
TableRow parameter_row(const Vhost& vhost, const std::string& component, const std::string& name,
                       const std::string& json);
TableRow row_of(const User& user);
TableRow row_of(const Vhost& vhost);
TableRow row_of(const Vhost& vhost, const std::string& user, const Permission& permission);
TableRow row_of(const Vhost& vhost, const std::string& user, const std::string& exchange,
                const TopicPermission& permission);
TableRow row_of(const Vhost& vhost, PolicyKind kind, const Policy& policy);
TableRow row_of(const Vhost& vhost, const Exchange& exchange);
TableRow row_of(const Vhost& vhost, const Binding& binding);
TableRow row_of(const Queue& queue);
TableRow row_of(QueueId queue, const cluster::Placement& placement);
TableRow row_of(const Event& event);
TableRow row_of(const MoveJob& job);
TableRow row_of(const BridgeKey& bridge, const BridgePlacement& placement);
TableRow row_of(const std::string& vhost, const UnfinishedChange& change);

// A null `part` gives the key of a row to erase. The row that marks the commit is at import_commit_position.
TableRow import_row(ImportId import, std::uint32_t position, NodeId node, const Batch* part);
TableRow import_commit_row(ImportId id, const StagedImport& import);
inline constexpr std::uint32_t import_commit_position = UINT32_MAX;

// Rebuilds the catalog from rows that the functions above made.
Catalog restore_catalog(const cluster::TableReader& read_table, const std::vector<cluster::Member>& members,
                        FeatureLevel level);

}  // namespace warren::server
