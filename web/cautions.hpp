// What a caller should know of a request that has succeeded. Scripts rely on the status and the body, so a caution
// travels as a Warning header, in the form that Kubernetes uses too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "web/context.hpp"

namespace warren::web {

// The text goes into the header as it is, so it must be Warren's own, without a quotation mark.
void add_caution(HttpResponse& response, std::string_view caution);
std::vector<std::string> cautions_in(const HttpResponse& response);

// Adds a caution to the answer if the request creates something, and a name in its path has blanks around it.
Reply noting_padded_names(const Request& request, const Reply& reply);

}  // namespace warren::web
