// Whether a caller may use a route: the meaning of the route table's access column.
#pragma once

#include <string_view>

#include "server/catalog/catalog.hpp"
#include "web/route.hpp"

namespace warren::web {

Result<> authorise(const server::Catalog& catalog, const Route& route, const Request& request);

bool may_see(const Caller& caller, const server::Vhost& vhost);

// Refuses what a browser sends on behalf of another origin's page. A SameSite cookie is not enough: another port of
// the same host is the same site, and browsers also repeat Basic logins by themselves.
Result<> check_same_origin(const HttpRequest& request);

std::string_view name_of(Access access);

}  // namespace warren::web
