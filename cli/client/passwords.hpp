// The commands that set a user's password.
#pragma once

#include <string>
#include <vector>

#include "cli/client/client_command.hpp"

namespace warren::cli {

// Every new password has the same consequences, so a preview is given this one, before the real one is asked for.
inline constexpr const char* any_password = "a new one";

// Asks at the terminal, or reads the standard input. A password is never a command-line argument, because other users
// of the machine can read those.
std::string new_password();

std::vector<ClientCommand> password_commands();

}  // namespace warren::cli
