// What placement needs to know of a queue, and the questions that every decision about it asks.
#pragma once

#include <string>

#include "cluster/placement/mirror_rule.hpp"
#include "cluster/placement/placement.hpp"
#include "cluster/placement/roster.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

// Borrows from the queue's record.
struct PlacedQueue {
  QueueId id;
  const Placement& placement;
  const MirrorRule& rule;
  Durability durability = Durability::Transient;
  bool exclusive = false;
};

// Whether the replica can still exist. Its node may be down.
bool survives(const PlacedQueue& queue, const InSyncReplica& replica, const Roster& roster);

bool in_sync(const PlacedQueue& queue, NodeId node, const Roster& roster);

// Whether the queue's placement keeps track of eligible and unchecked copies. Other queues have no disk to fall back
// on, and at level 1 some members could not read such a placement.
bool tracks_absent_copies(Durability durability, FeatureLevel level);

// Why the queue has no master that can lead, or empty if it has one.
std::string master_trouble(const PlacedQueue& queue, const Roster& roster);

// Whether the rule lets the node lead. A list of nodes that names no member bars nobody.
bool admits(const MirrorRule& rule, const Candidate& node, const Roster& roster);

// A change that only raises the version. The caller then edits `next`.
PlacementChange next_change(const PlacedQueue& queue, PlacementCause cause, NodeId subject, std::string reason);

}  // namespace warren::cluster
