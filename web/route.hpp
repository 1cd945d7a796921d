// A row of the route table. The router enforces the access column, so no handler can forget it, and the OpenAPI
// document is made from the same rows, so it cannot drift.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "web/reply.hpp"
#include "web/request.hpp"

namespace warren::web {

struct Context;

enum class Method : std::uint8_t { Get, Put, Post, Delete };

// Where a path has {vhost}, the router also answers 404 if there is no such vhost, and 401 unless the caller has
// permissions in it. Administrators need none, and neither do monitors for a GET, except where a pattern must match.
enum class Access : std::uint8_t {
  Anyone,
  Management,  // Any tag. A list that spans vhosts must keep to those that Context::sees.
  Configure,   // The caller's pattern must match the path's {queue} or {exchange}.
  Write,
  Read,
  Bind,  // Read on {source}, and write on {queue} or {exchange}.
  Policymaker,
  Monitoring,
  Administrator,
};

// Runs on the management executor. It returns an error for the router to send, or else answers, now or later. The
// request is gone once it returns.
using Handler = Result<> (*)(Context& context, const Request& request, Reply reply);

struct Route {
  Method method = Method::Get;
  std::string_view path;  // Such as "/api/queues/{vhost}/{queue}". A literal segment wins over a placeholder.
  Access access = Access::Administrator;
  Handler handler = nullptr;
  std::string_view summary;
  std::string_view options = {};  // The names of its query parameters, with spaces between.
  std::string_view example = {};  // A JSON body that it takes.
};

using Routes = std::span<const Route>;

// The options of a route that answers through reply_with_list.
constexpr std::string_view list_options = "sort sort_reverse columns page page_size name use_regex";

std::string_view name_of(Method method);

struct RouteMatch {
  const Route* route = nullptr;
  Parameters values;
  std::set<Method> methods;  // All that the path has routes for.
};

RouteMatch find_route(Routes routes, std::string_view method, const std::vector<std::string>& segments);

}  // namespace warren::web
