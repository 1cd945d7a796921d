// Conditional requests (RFC 9110, section 13): the HTTP side of server/catalog/precondition.hpp.
#pragma once

#include <string>

#include "server/catalog/precondition.hpp"
#include "web/reply.hpp"

namespace warren::web {

server::Precondition precondition_of(const Request& request);

// 412.
HttpResponse precondition_failed(const Error& error);

// A reply that adds the ETag header. The tag covers what a PUT can change and not the figures beside it, so a GET is
// never answered with 304.
Reply with_tag(const Reply& reply, const std::string& tag);

}  // namespace warren::web
