// The values of arguments and headers, compared and shown as RabbitMQ does.
#pragma once

#include <string>

#include "server/message/field_table.hpp"

namespace warren::server {

// Returns a string value as it is, and any other value as JSON.
std::string plain_text(const FieldValue& value);

// Compares two values but ignores the widths of numbers, since clients choose them differently.
bool same_value(const FieldValue& a, const FieldValue& b);

}  // namespace warren::server
