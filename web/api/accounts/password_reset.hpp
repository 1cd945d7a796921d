// How `warren reset-password` proves that it may write to a node's data directory. It makes up a token, leaves the
// token's digest there, and sends the token. So the node keeps no standing secret, and reading its files is not enough.
#pragma once

#include <string>
#include <string_view>

#include "web/route.hpp"

namespace warren::web {

inline constexpr std::string_view password_reset_file = "password-reset";

// What that file holds.
std::string password_reset_proof(std::string_view token);

Routes password_reset_routes();

}  // namespace warren::web
