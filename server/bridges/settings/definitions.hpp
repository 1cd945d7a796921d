// The bridges that a catalog defines: one for each shovel, and one for each upstream of each federated exchange or
// queue.
#pragma once

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/catalog/catalog.hpp"

namespace warren::server::bridges {

struct Definition {
  std::shared_ptr<const nlohmann::json> settings;  // The parameter's value, with what an upstream set overrides.
  std::string policy;                              // The one that federates.
  bool stopped = false;
  QueueId local_queue;  // One that it uses in this cluster, if any. It runs best beside that queue's master.

  // Whether a bridge that runs by one may go on running by the other.
  bool runs_like(const Definition& other) const;
};

using Definitions = std::map<BridgeKey, Definition>;

bool has_bridge_parameters(const Catalog& catalog);

// It remembers the shovels of the last catalog, so that a change to anything else parses none of them again.
class DefinitionFinder {
 public:
  // It looks at every queue of a vhost that federates queues, so give it a snapshot.
  Definitions find(const Catalog& catalog);

 private:
  struct ParsedShovel {
    explicit ParsedShovel(const std::string& parameter);

    std::shared_ptr<const nlohmann::json> settings;
    std::vector<std::pair<std::string, std::string>> local_queues;  // By vhost and name, the source first.
  };

  std::unordered_map<std::string, ParsedShovel> shovels_;  // By the parameter's text.
};

inline Definitions find_definitions(const Catalog& catalog) { return DefinitionFinder().find(catalog); }

// "shovel 'a' in vhost '/'", or "the link from upstream 'east' to exchange 'events' in vhost '/'".
std::string describe(const BridgeKey& key);

}  // namespace warren::server::bridges
