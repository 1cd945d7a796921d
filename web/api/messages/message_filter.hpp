// The filter that browsing and moving share.
#pragma once

#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "server/catalog/move_job.hpp"
#include "web/request.hpp"

namespace warren::web {

// Takes routing_key, header, header_value and reason.
Result<server::MessageFilter> read_message_filter(const Json& conditions);
Json describe_message_filter(const server::MessageFilter& filter);

// To pass over a misspelt field would move messages that the caller meant to leave.
Result<> check_known_fields(const Json& object, std::string_view what, const std::vector<std::string_view>& known);

}  // namespace warren::web
