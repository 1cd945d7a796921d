// The headers in which a message records the brokers that it has come through, as RabbitMQ writes them.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "server/message/envelope.hpp"
#include "server/message/properties.hpp"

namespace warren::server::bridges {

// Gives a copy of the message with what `edit` makes of its properties and headers, or nothing if that returns false.
// The properties' own view of the headers is not looked at.
Result<std::optional<Bytes>> rewrite(const Bytes& payload, const std::function<bool(Properties&, FieldTable&)>& edit);

// For a message that is meant for one queue. The default exchange would also send it to each queue that CC names.
void set_copy_keys_aside(FieldTable& headers);

// A quick look at encoded properties, which may say yes wrongly but never no.
inline bool may_have_copy_keys(std::string_view properties) {
  return properties.find("\2CC") != std::string_view::npos;
}

// The entries of a header that is an array of tables, newest first. Empty if there is no such header.
FieldArray hops_in(const FieldTable& headers, std::string_view name);
void prepend_hop(FieldTable& headers, std::string_view name, FieldTable hop);

// Null unless the hop is a table with that field.
const FieldValue* field_of_hop(const FieldValue& hop, std::string_view name);

// Whether any of the hops names both the cluster and the vhost.
bool has_visited(const FieldArray& hops, std::string_view cluster, std::string_view vhost);

}  // namespace warren::server::bridges
