#include "web/context.hpp"

#include "server/catalog/metadata.hpp"
#include "server/node/node.hpp"
#include "web/authorisation.hpp"

namespace warren::web {

bool Context::sees(const Caller& caller, std::string_view vhost) const {
  const auto catalog = node.metadata().read();
  const server::Vhost* found = catalog->vhost(vhost);
  return found && may_see(caller, *found);
}

}  // namespace warren::web
