// Members n1, n2... and one queue, with the planner's decisions applied by hand.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cluster/placement/initial_placement.hpp"
#include "cluster/placement/mirror_rule.hpp"
#include "cluster/placement/planner.hpp"

namespace warren::cluster {

using Numbers = std::vector<std::uint64_t>;

inline MirrorRule on_all() { return {.mode = MirrorRule::Mode::All}; }
inline MirrorRule on_exactly(std::uint32_t count) { return {.mode = MirrorRule::Mode::Exactly, .count = count}; }
inline MirrorRule on_nodes(std::vector<std::string> names) {
  return {.mode = MirrorRule::Mode::Nodes, .nodes = std::move(names)};
}

struct PlannedCluster {
  explicit PlannedCluster(std::uint64_t size) {
    for (std::uint64_t number = 1; number <= size; ++number) join(number);
  }

  void join(std::uint64_t number) {
    const Member member{
        NodeId(number), "n" + std::to_string(number), {}, BootId(number * 100), ReplicaId(number), true};
    nodes.push_back({member, true});
  }
  Candidate& node(std::uint64_t number) { return *std::ranges::find(nodes, NodeId(number), &Candidate::id); }
  void take_down(std::uint64_t number, Duration since = {}) {
    node(number).available = false;
    node(number).absent_for = since;
  }
  void restart(std::uint64_t number) {
    node(number).boot = node(number).boot.next();
    node(number).available = true;
  }
  void remove(std::uint64_t number) { std::erase(nodes, Candidate(node(number))); }

  void declare(MirrorRule new_rule, std::uint64_t client = 1) {
    rule = std::move(new_rule);
    NewQueue request{durability, exclusive, NodeId(client), {}, ++seed};
    for (const Candidate& each : nodes) {
      if (each.usable()) request.available.push_back(each.id);
    }
    placement = initial_placement(request, rule, {nodes.begin(), nodes.end()}, loads);
  }

  PlacedQueue queue() const { return {QueueId(1), placement, rule, durability, exclusive}; }
  Roster roster() const { return Roster(nodes, level); }
  Plan next() const { return plan(queue(), roster(), loads, {}); }
  bool settled() const { return std::holds_alternative<NoChange>(next()); }
  bool abandoned() const { return std::holds_alternative<Abandoned>(next()); }

  PlacementCause step() {
    const Plan planned = next();
    REQUIRE(std::holds_alternative<PlacementChange>(planned));
    const auto& change = std::get<PlacementChange>(planned);
    REQUIRE(change.next.version == placement.version.next());
    placement = change.next;
    return change.cause;
  }

  // What a master does.
  void fill(std::uint64_t number) {
    std::erase_if(placement.in_sync, [&](const InSyncReplica& replica) { return replica.node == NodeId(number); });
    placement.in_sync.push_back({NodeId(number), node(number).store, node(number).boot});
  }
  void drop(std::uint64_t number) {
    std::erase(placement.in_sync, InSyncReplica(*placement.in_sync_on(NodeId(number))));
  }
  void damage(std::uint64_t number) {
    std::ranges::find(placement.in_sync, NodeId(number), &InSyncReplica::node)->lost = true;
  }
  void hand_over() {
    std::ranges::replace(placement.mirrors, placement.successor, placement.master);
    placement.master = std::exchange(placement.successor, {});
    placement.master_boot = node(master()).boot;
  }

  std::uint64_t master() const { return placement.master.value(); }
  Numbers holders() const {
    Numbers numbers{master()};
    for (const NodeId mirror : placement.mirrors) numbers.push_back(mirror.value());
    std::ranges::sort(numbers);
    return numbers;
  }
  Numbers synced() const {
    Numbers numbers;
    for (const InSyncReplica& replica : placement.in_sync) numbers.push_back(replica.node.value());
    std::ranges::sort(numbers);
    return numbers;
  }

  std::vector<Candidate> nodes;
  MirrorRule rule;
  Placement placement;
  NodeLoads loads;
  Durability durability = Durability::Durable;
  bool exclusive = false;
  FeatureLevel level = level_1;
  std::uint64_t seed = 0;
};

}  // namespace warren::cluster
