// What the catalog does only at feature level 1, where members may still run release 0.1 and every node must apply a
// command exactly as that release does. A release that no longer supports level 1 deletes this file and the calls of
// it.
#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "server/catalog/metadata.hpp"
#include "server/catalog/policies/policies.hpp"

namespace warren::server {

class Editor;

namespace level1 {

// Without feature::decided_commands, every node compiles and matches patterns for itself, and rows do not say which
// policy is in force.

Result<Pattern> compile(std::string_view pattern);
PolicyNames policies_for(const Vhost& vhost, const PolicyTarget& target);

// Whether a policy that has just been put, or deleted if it is null, can come into force on the target.
bool may_take_over(const Policy* policy, const PolicyTarget& target);

// For a catalog that has just been read from its rows.
void find_policies(Editor& editor);

// Release 0.1 makes shards in the very step in which the members change.
void on_members_changed(Editor& editor);

// Called when the cluster leaves level 1. Stores which policies are in force, as level 2 expects.
void store_policies(Editor& editor);

// Without feature::audit_trail, a full history makes room by age alone.
void drop_oldest_event(Editor& editor, std::deque<Event>& events);

// Without feature::staged_imports, an import that is too large for one command is submitted part by part. It has passed
// a dry run, so only a client's change in between, or an outage, can leave parts unapplied.
void import(Metadata& metadata, Batch whole, const AuditNote& note, Executor& home, const Completion<Outcome>& done);

}  // namespace level1
}  // namespace warren::server
