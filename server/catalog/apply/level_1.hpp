// How commands are applied at feature level 1, where members may still run release 0.1. There, every node compiles and
// matches patterns for itself, and rows do not say which policy is in force. A release that no longer supports level 1
// can delete this file and its callers.
#pragma once

#include <optional>

#include "server/catalog/policies/policies.hpp"

namespace warren::server {

class Editor;

namespace level1 {

PolicyNames policies_for(const Vhost& vhost, const PolicyTarget& target);

// Whether a policy that has just been put, or deleted if it is null, can come into force on the target.
bool may_take_over(const Policy* policy, const PolicyTarget& target);

// For a catalog that has just been read from its rows.
void find_policies(Editor& editor);

// Release 0.1 makes shards in the very step in which the members change.
void on_members_changed(Editor& editor);

// Called when the cluster leaves level 1. Stores which policies are in force, as level 2 expects.
void store_policies(Editor& editor);

}  // namespace level1
}  // namespace warren::server
