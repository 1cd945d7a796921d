// A binding as the API shows it.
#pragma once

#include <string>

#include "server/routing/binding.hpp"
#include "web/request.hpp"

namespace warren::web {

Json describe_binding(const std::string& vhost, const server::Binding& binding);

}  // namespace warren::web
