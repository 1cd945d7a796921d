// The values of arguments and headers, compared and shown as RabbitMQ does.
#pragma once

#include <string>
#include <string_view>

#include "server/message/field_table.hpp"

namespace warren::server {

// Such as "signedint" or "longstr".
std::string_view type_name(const FieldValue& value);

// Text as it is, and anything else as JSON.
std::string plain_text(const FieldValue& value);

// Disregards the widths of numbers, on which clients do not agree.
bool same_value(const FieldValue& a, const FieldValue& b);

}  // namespace warren::server
