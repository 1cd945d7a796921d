// Splits the URL of a server as people type it: [SCHEME://][USER[:PASSWORD]@]HOST[:PORT][/PATH]. A URL library would
// refuse what the commands accept, such as a missing scheme, or a password with an unescaped @ or #.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

namespace warren::cli {

// The parts are views of the URL, and are not decoded.
struct ServerUrl {
  std::string_view scheme;                // Such as "https://", or empty.
  std::optional<std::string_view> login;  // All that comes before the last @.
  std::string_view address;
  std::string_view path;  // Empty, or begins with a slash.
};

// Nothing if the URL has a scheme other than those listed.
std::optional<ServerUrl> split_server_url(std::string_view url, std::initializer_list<std::string_view> schemes);

}  // namespace warren::cli
