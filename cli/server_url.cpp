#include "cli/server_url.hpp"

namespace warren::cli {

std::optional<ServerUrl> split_server_url(std::string_view url, std::initializer_list<std::string_view> schemes) {
  ServerUrl parts;
  for (const std::string_view scheme : schemes) {
    if (url.starts_with(scheme)) parts.scheme = url.substr(0, scheme.size());
  }
  url.remove_prefix(parts.scheme.size());
  if (url.find("://") != std::string_view::npos) return std::nullopt;

  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    parts.login = url.substr(0, at);
    url.remove_prefix(at + 1);
  }
  parts.address = url.substr(0, url.find('/'));
  parts.path = url.substr(parts.address.size());
  return parts;
}

}  // namespace warren::cli
