#include "server/session/direct_reply.hpp"

#include <fmt/core.h>

#include "base/encodings.hpp"
#include "base/wire.hpp"

namespace warren::server::session {

std::string make_reply_name(const ReplyAddress& address, std::string_view key) {
  return fmt::format("{}{}.{}", reply_name_prefix, text::to_base64(wire::encode(address)), key);
}

std::optional<ReplyAddress> address_in_reply_name(std::string_view name) {
  if (!name.starts_with(reply_name_prefix)) return std::nullopt;
  name.remove_prefix(reply_name_prefix.size());
  const auto encoded = text::from_base64(name.substr(0, name.find('.')));
  return encoded ? wire::decode<ReplyAddress>(*encoded) : std::nullopt;
}

}  // namespace warren::server::session
