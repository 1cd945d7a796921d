// What setting a policy would do, worked out without changing anything.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "cluster/consensus/cluster_view.hpp"
#include "server/catalog/catalog.hpp"
#include "server/catalog/commands.hpp"

namespace warren::server {

struct QueueContent {
  std::uint64_t ready = 0;
  std::uint64_t ready_bytes = 0;
  std::uint64_t bytes = 0;  // With those of unacknowledged messages.
};

// A queue that the policy would match, or governs now. Names of policies are empty for none.
struct QueuePreview {
  std::string name;
  std::string node;
  std::string policy_before;
  std::string policy_after;
  std::string shadowed_by;  // It matches, but this policy wins.
  std::string shadows;      // It wins, and this policy would otherwise.
  std::size_t copies_before = 0;
  std::size_t copies_after = 0;
  std::vector<std::string> mirrors_gained;
  std::vector<std::string> mirrors_lost;
  std::uint64_t bytes_to_copy = 0;
};

struct PolicyPreview {
  std::vector<QueuePreview> queues;
  std::vector<std::string> exchanges;  // Those that it would govern.
  std::set<std::string> shadows;
  std::set<std::string> shadowed_by;
  std::vector<std::string> unknown_nodes;
  std::uint64_t bytes_to_copy = 0;
  std::vector<std::string> warnings;
};

// Fails as setting the policy would.
Result<PolicyPreview> preview_policy(const Catalog& catalog, const cluster::ClusterView& view, const PutPolicy& command,
                                     const std::function<QueueContent(QueueId)>& backlog_of);

// The names in ha-params that no member has.
std::vector<std::string> unknown_nodes(const Catalog& catalog, const FieldTable& definition);

}  // namespace warren::server
