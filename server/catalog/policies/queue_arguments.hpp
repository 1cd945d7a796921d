// The arguments that a queue may be declared with.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "server/catalog/commands.hpp"
#include "server/message/properties.hpp"

namespace warren::server {

inline constexpr std::int64_t max_period_ms = longest_period.count();

std::string_view name_of(QueueType type);

// From its arguments, or else from the vhost's default where the queue could be of that type.
QueueType type_asked_for(const DeclareQueue& command, const Vhost& vhost);

// For a queue that does not exist yet.
Result<> validate_new_queue(const DeclareQueue& command, QueueType type);

// The arguments, other than its type, that a redeclaration must repeat.
std::vector<std::string_view> defining_arguments(QueueType type);

}  // namespace warren::server
