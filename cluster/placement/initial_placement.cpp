#include "cluster/placement/initial_placement.hpp"

#include <algorithm>
#include <tuple>

#include "base/check.hpp"
#include "base/random.hpp"

namespace warren::cluster {
namespace {

struct Site {
  const Member* member = nullptr;
  bool available = false;
  bool unlisted = false;
  std::uint64_t lot = 0;  // Breaks ties.
};

std::vector<Site> sites_for(const NewQueue& queue, const MirrorRule& rule, const std::vector<Member>& members) {
  std::vector<Site> sites;
  for (const Member& member : members) {
    if (!member.voter && !(queue.exclusive && member.id == queue.client_node)) continue;
    sites.push_back({.member = &member,
                     .available = member.boot && std::ranges::count(queue.available, member.id) > 0,
                     .unlisted = rule.mode == MirrorRule::Mode::Nodes && !rule.lists(member.name),
                     .lot = Random(queue.seed ^ member.id.value()).next()});
  }
  return sites;
}

Site first_master(const std::vector<Site>& sites, const NewQueue& queue, const MirrorRule& rule,
                  const NodeLoads& loads) {
  return std::ranges::min(sites, {}, [&](const Site& site) {
    const bool remote = site.member->id != queue.client_node;
    return std::tuple(queue.exclusive && remote, !site.available, site.unlisted, site.member->draining,
                      rule.locator == MirrorRule::Locator::ClientLocal && remote,
                      rule.locator == MirrorRule::Locator::Random ? 0 : loads.masters(site.member->id), site.lot);
  });
}

InSyncReplica empty_replica_on(const Member& member, Durability durability) {
  return {.node = member.id,
          .replica = durability == Durability::Durable ? member.store : ReplicaId(member.boot.value()),
          .boot = member.boot};
}

}  // namespace

std::vector<NodeId> nodes_open_to_queues(const ClusterView& view) {
  std::vector<NodeId> nodes;
  for (const MemberView& member : view.members) {
    if (member.voter && member.available && member.reachable && !member.stopping) nodes.push_back(member.id);
  }
  return nodes;
}

Placement initial_placement(const NewQueue& queue, const MirrorRule& rule, const std::vector<Member>& members,
                            const NodeLoads& loads) {
  std::vector<Site> sites = sites_for(queue, rule, members);
  WARREN_CHECK(!sites.empty(), "a cluster has a voter");
  const std::size_t cluster_size = sites.size();
  const Member& master = *first_master(sites, queue, rule, loads).member;

  Placement placement;
  placement.version = PlacementVersion(1);
  placement.epoch = Epoch(1);
  placement.master = master.id;
  placement.master_boot = master.boot;
  placement.in_sync.push_back(empty_replica_on(master, queue.durability));
  if (queue.exclusive) return placement;

  std::erase_if(sites, [&](const Site& site) { return site.member == &master || site.unlisted; });
  std::ranges::sort(sites, {}, [&](const Site& site) {
    return std::tuple(!site.available, site.member->draining, loads.replicas(site.member->id), site.lot);
  });
  if (rule.mode != MirrorRule::Mode::Nodes) sites.resize(rule.wanted(cluster_size) - 1);

  for (const Site& site : sites) {
    placement.mirrors.push_back(site.member->id);
    // An absent node holds all of an empty queue. Counting it makes confirms wait for it, as the floor demands.
    if (site.available || placement.in_sync.size() < rule.floor(cluster_size)) {
      placement.in_sync.push_back(empty_replica_on(*site.member, queue.durability));
    }
  }
  return placement;
}

}  // namespace warren::cluster
