#include "cluster/consensus/membership/level_raise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cluster/consensus/cluster_view.hpp"

namespace warren::cluster {

FeatureLevel attainable_level(const Configuration& configuration, const PeerStates& peers) {
  FeatureLevel level = configuration.level();
  while (level < highest_level && level_obstacle(level.next(), configuration, peers).empty()) level = level.next();
  return level;
}

std::string level_obstacle(FeatureLevel wanted, const Configuration& configuration, const PeerStates& peers) {
  if (configuration.level() >= wanted) return {};
  std::vector<std::string> clauses;
  for (const Server& server : configuration.servers) {
    const PeerState* peer = peers.find(server.id);
    if (peer && peer->identity.release.highest < wanted) {
      clauses.push_back(fmt::format("upgrade {}, which runs Warren {}", server.name,
                                    text::printable(peer->identity.release.version)));
    } else if (peer && peer->identity.release.holds_level) {
      clauses.push_back(fmt::format("restart {} without --hold-level", server.name));
    } else if (!peer || !peer->reachable) {
      clauses.push_back(fmt::format("{} must be up and in reach", server.name));
    }
  }
  return fmt::format("{}", fmt::join(clauses, "; "));
}

Result<> ClusterView::require(FeatureLevel needed, std::string_view feature) const {
  if (level >= needed) return {};
  return Error{
      ErrorCode::PreconditionFailed,
      fmt::format("{} needs feature level {}, and the cluster is at {}: {}", feature, needed.value(), level.value(),
                  level_obstacle.empty() ? "it is about to rise, so try again" : level_obstacle)};
}

}  // namespace warren::cluster
