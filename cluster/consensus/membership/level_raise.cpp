#include "cluster/consensus/membership/level_raise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cluster/consensus/cluster_view.hpp"

namespace warren::cluster {

FeatureLevel attainable_level(const Configuration& configuration, const ConsensusContext& context) {
  FeatureLevel level = configuration.level();
  while (level < highest_level && level_obstacle(level.next(), configuration, context).empty()) level = level.next();
  return level;
}

std::string level_obstacle(FeatureLevel wanted, const Configuration& configuration, const ConsensusContext& context) {
  if (configuration.level() >= wanted) return {};
  std::vector<std::string> clauses;
  for (const Server& server : configuration.servers) {
    const PeerState* peer = context.peers.find(server.id);
    if (peer && peer->identity.release.highest < wanted) {
      clauses.push_back(fmt::format("upgrade {}, which runs Warren {}", server.name,
                                    text::printable(peer->identity.release.version)));
    } else if (peer && peer->identity.release.holds_level) {
      clauses.push_back(fmt::format("restart {} without --hold-level", server.name));
    } else if (!peer || !peer->reachable) {
      clauses.push_back(fmt::format("{} must be up and in reach", server.name));
    }
  }
  // A node that has lost its disk is no member for a moment while it rejoins, and must go on holding the level.
  for (const auto& [node, peer] : context.peers.peers) {
    const bool rejoining = std::ranges::count(configuration.servers, peer.identity.name, &Server::name) == 0 &&
                           !context.membership.former.contains(node);
    if (rejoining && peer.identity.release.holds_level)
      clauses.push_back(fmt::format("restart {} without --hold-level", text::printable(peer.identity.name)));
  }
  return fmt::format("{}", fmt::join(clauses, "; "));
}

std::string catalog_obstacle(std::string_view member) {
  return fmt::format(
      "the catalog of {0} differs from the majority's: consume what is needed through {0}, then start it with an empty "
      "data directory",
      member);
}

Result<> ClusterView::require(FeatureLevel needed, std::string_view feature) const {
  if (level >= needed) return {};
  return Error{
      ErrorCode::PreconditionFailed,
      fmt::format("{} needs feature level {}, and the cluster is at {}: {}", feature, needed.value(), level.value(),
                  level_obstacle.empty() ? "it is about to rise, so try again" : level_obstacle)};
}

}  // namespace warren::cluster
