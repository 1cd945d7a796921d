#include "cluster/consensus/member_removal.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warren::cluster {

Result<> check_majority_without(const ClusterView& view, NodeId leaving) {
  const auto remains = [leaving](const MemberView& member) { return member.voter && member.id != leaving; };
  const auto voters = std::ranges::count_if(view.members, remains);
  const auto up =
      std::ranges::count_if(view.members, [&](const auto& each) { return remains(each) && each.reachable; });
  if (!view.find(leaving) || voters == 0 || 2 * up > voters) return {};
  return Error{ErrorCode::PreconditionFailed,
               fmt::format("without {} the members that are up would be no majority: start the others first, or "
                           "remove those that are down",
                           view.name_of(leaving))};
}

}  // namespace warren::cluster
