#include "web/api/monitoring/warnings.hpp"

#include "base/io/tls.hpp"
#include "cluster/peers/clock_offset.hpp"
#include "server/catalog/last_copies.hpp"
#include "server/catalog/metadata.hpp"
#include "server/node/node.hpp"

namespace warren::web {

std::vector<std::string> node_warnings(const Context& context) {
  const auto view = context.node.consensus().view();
  std::vector<std::string> warnings = view->refusals;
  for (const cluster::MemberView& member : view->members) {
    if (const auto skew = cluster::clock_skew_warning(member.name, member.clock_offset)) warnings.push_back(*skew);
  }
  const server::CatalogGuard catalog = context.node.metadata().read();
  for (const cluster::Member& directory : catalog->displaced) {
    const Result<> needless = server::check_no_last_copies(*catalog, {directory.id});
    if (!needless) warnings.push_back(needless.error().message);
  }
  if (context.tls) {
    if (const auto expiry = context.tls->expiry_warning(context.executor.wall_time())) warnings.push_back(*expiry);
  }
  return warnings;
}

}  // namespace warren::web
