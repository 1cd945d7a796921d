// The values of arguments and headers, compared and shown as RabbitMQ does.
#pragma once

#include <string>

#include "server/message/field_table.hpp"

namespace warren::server {

// Text as it is, and anything else as JSON.
std::string plain_text(const FieldValue& value);

// Disregards the widths of numbers, on which clients do not agree.
bool same_value(const FieldValue& a, const FieldValue& b);

}  // namespace warren::server
