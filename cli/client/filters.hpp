// A filter that names something which does not exist gives an empty list, which must not pass for "there are none".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/client/client_command.hpp"

namespace warren::cli {

// If --queue is given, and neither --vhost nor, without that, any vhost has such a queue: a sentence that says so.
std::optional<std::string> missing_queue(Invocation& call);

// Prints a warning if the option is given, and the API's `collection` has nothing of that name.
void warn_if_missing(Invocation& call, const std::string& option, std::string_view collection);

void print_warning(const std::optional<std::string>& sentence);

}  // namespace warren::cli
