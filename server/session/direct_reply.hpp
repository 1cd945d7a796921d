// The names of direct reply-to: a pseudo-queue whose messages go straight to one channel, on any node.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/queue/gateway.hpp"

namespace warren::server::session {

inline constexpr std::string_view reply_queue = "amq.rabbitmq.reply-to";
inline constexpr std::string_view reply_name_prefix = "amq.rabbitmq.reply-to.";

// Addresses can be guessed, so the name also holds a random key, and the channel takes replies to the whole name only.
std::string make_reply_name(const ReplyAddress& address, std::string_view key);
std::optional<ReplyAddress> address_in_reply_name(std::string_view name);

}  // namespace warren::server::session
