// Policies do not merge, so one without ha-mode takes the mirrors from every queue for which it outranks a mirroring
// policy. That is seldom meant, and otherwise shows only when a node fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/catalog/catalog.hpp"

namespace warren::server {

// A sentence if the queue has no mirrors although a policy with ha-mode matches it.
std::optional<std::string> mirroring_warning(const Catalog& catalog, const Queue& queue);

// All the queues that have such a warning.
std::vector<QueuePtr> queues_with_shadowed_mirroring(const Catalog& catalog);

}  // namespace warren::server
