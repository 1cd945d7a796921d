#include "server/catalog/actor.hpp"

#include "base/text.hpp"

namespace warren::server {

std::string ClientInfo::text() const {
  std::string words;
  if (!address.empty()) words += " from " + address;
  if (!protocol.empty()) words += " over " + protocol;
  if (!name.empty()) words += " (client '" + name + "')";
  return words;
}

std::string ClientInfo::shortened(std::string_view name) {
  constexpr std::size_t most_bytes = 100;
  return text::repair_utf8(name.substr(0, most_bytes));
}

}  // namespace warren::server
