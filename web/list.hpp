// Lists as RabbitMQ's clients ask for them: sorted, filtered by name, cut into pages and down to some columns.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "web/reply.hpp"
#include "web/request.hpp"

namespace warren::web {

// A list whose items are costly to describe, so that only those on the page are.
struct LazyList {
  std::size_t size = 0;
  std::function<std::string_view(std::size_t)> name;
  std::function<Json(std::size_t)> item;

  // Optional: a short cut to the value of one field.
  std::function<Json(std::size_t, std::string_view field)> field;

  // Optional: a filter of the route's own.
  std::function<bool(std::size_t)> keep;

  // Whether `item` owns all that it uses. A long list is then described while it is sent.
  bool streamed = false;
};

// Items stay in the order given unless the request names another.
Result<> reply_with_list(const Request& request, const Reply& reply, const LazyList& list);
Result<> reply_with_list(const Request& request, const Reply& reply, const Json& array);

// One object, cut down to the request's columns.
Result<> reply_with_item(const Request& request, const Reply& reply, const Json& item);

// Dots reach into nested objects. Null if there is no such field.
const Json* find_nested(const Json& item, std::string_view field);

}  // namespace warren::web
