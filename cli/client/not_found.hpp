// Puts the API's bare "Not Found" into an operator's words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warren::cli {

// "queues/%2F/orders/contents" gives "there is no queue 'orders' in vhost '/'". Nothing if the path names no object.
std::optional<std::string> describe_not_found(std::string_view path);

// "queues/%2F/orders" gives "vhosts/%2F". Nothing if the path names no object inside a vhost.
std::optional<std::string> enclosing_vhost(std::string_view path);

}  // namespace warren::cli
