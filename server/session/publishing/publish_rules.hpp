// The rules that a publish must keep, apart from any channel, so that a preview can apply them without sending.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/result.hpp"
#include "server/access/permissions.hpp"
#include "server/catalog/metadata.hpp"
#include "server/message/properties.hpp"
#include "server/session/settings.hpp"

namespace warren::server::session {

// The rule that refused a publish, for a protocol that has its own reply to it.
enum class PublishRule : std::uint8_t { Other, MessageSize, PropertiesSize, UserId, InternalExchange };

struct PublishRefusal {
  PublishRule rule = PublishRule::Other;
  Error error;  // In AMQP's words.
};

// It locks the catalog only for a message that names another user.
std::optional<PublishRefusal> find_message_fault(const Settings& settings, const Metadata& metadata,
                                                 const Principal& publisher, const Properties& properties,
                                                 std::uint64_t body_bytes);

// Properties that have arrived in one frame need no such check.
std::optional<PublishRefusal> find_properties_fault(const Settings& settings, std::string_view encoded_properties);

std::optional<PublishRefusal> find_exchange_fault(const Catalog& catalog, const Principal& publisher,
                                                  std::string_view vhost, std::string_view exchange);

Result<> check_routing_keys(const Catalog& catalog, const Principal& publisher, std::string_view vhost,
                            std::string_view exchange, std::span<const std::string_view> keys);

}  // namespace warren::server::session
