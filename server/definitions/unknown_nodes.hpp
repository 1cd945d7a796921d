// Finds the nodes that a policy names and the cluster lacks, as in a file from another cluster.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/catalog.hpp"

namespace warren::server {

// The names in ha-params that no member has.
std::vector<std::string> unknown_nodes(const Catalog& catalog, const FieldTable& definition);

}  // namespace warren::server
