#include "server/bridges/kinds/headers.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace warren::server::bridges {

Result<std::optional<Bytes>> rewrite(const Bytes& payload, const std::function<bool(Properties&, FieldTable&)>& edit) {
  Envelope message = Envelope::of(payload);
  auto properties = Properties::parse(message.properties);
  if (!properties) return Error{ErrorCode::Invalid, "a message's properties are malformed"};
  auto headers = decode_table(properties->headers.value_or(""));
  WARREN_TRY(headers);
  if (!edit(*properties, *headers)) return std::optional<Bytes>();

  const std::string encoded = headers->empty() ? properties->encode() : properties->encode_with(*headers);
  message.properties = encoded;
  return std::optional(message.pack());
}

void set_copy_keys_aside(FieldTable& headers) {
  const FieldValue* copy_keys = find_field(headers, "CC");
  if (!copy_keys) return;
  set_field(headers, "x-original-cc", *copy_keys);
  erase_field(headers, "CC");
}

FieldArray hops_in(const FieldTable& headers, std::string_view name) {
  const FieldValue* header = find_field(headers, name);
  return header && header->as_array() ? *header->as_array() : FieldArray();
}

void prepend_hop(FieldTable& headers, std::string_view name, FieldTable hop) {
  FieldArray hops = hops_in(headers, name);
  hops.insert(hops.begin(), FieldValue::table(std::move(hop)));
  set_field(headers, name, FieldValue::array(std::move(hops)));
}

const FieldValue* field_of_hop(const FieldValue& hop, std::string_view name) {
  return hop.as_table() ? find_field(*hop.as_table(), name) : nullptr;
}

bool has_visited(const FieldArray& hops, std::string_view cluster, std::string_view vhost) {
  return std::ranges::any_of(hops, [&](const FieldValue& hop) {
    const auto says = [&](std::string_view name, std::string_view text) {
      const FieldValue* field = field_of_hop(hop, name);
      return field != nullptr && field->as_text() != nullptr && *field->as_text() == text;
    };
    return says("cluster-name", cluster) && says("vhost", vhost);
  });
}

}  // namespace warren::server::bridges
