// Whether a caller may use a route: the meaning of the route table's access column.
#pragma once

#include <string_view>

#include "server/access/permissions.hpp"
#include "web/route.hpp"

namespace warren::web {

Result<> authorise(const server::Catalog& catalog, const Route& route, const Request& request);

// Whether the caller has the tag that this kind of access needs.
Result<> check_tag(const Caller& caller, Access access);

// The caller's right in the path's vhost: on the path's {queue} or {exchange}, and on some other exchange.
Result<> check_subject(const server::Catalog& catalog, const Request& request, server::Right right);
Result<> check_exchange(const server::Catalog& catalog, const Request& request, server::Right right,
                        std::string_view name);

bool may_see(const Caller& caller, const server::Vhost& vhost);

// Refuses what a browser sends on behalf of another origin's page. A SameSite cookie is not enough: another port of
// the same host is the same site, and browsers also repeat Basic logins by themselves.
Result<> check_same_origin(const HttpRequest& request);

std::string_view name_of(Access access);

}  // namespace warren::web
