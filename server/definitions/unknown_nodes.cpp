#include "server/definitions/unknown_nodes.hpp"

#include <algorithm>

namespace warren::server {

std::vector<std::string> unknown_nodes(const Catalog& catalog, const FieldTable& definition) {
  std::vector<std::string> unknown;
  const FieldValue* params = find_field(definition, "ha-params");
  if (!params || !params->as_array()) return unknown;
  for (const FieldValue& listed : *params->as_array()) {
    const cluster::MirrorRule only{.nodes = {plain_text(listed)}};
    const auto is_listed = [&only](const cluster::Member& member) { return only.lists(member.name); };
    if (std::ranges::none_of(catalog.members, is_listed)) unknown.push_back(only.nodes.front());
  }
  return unknown;
}

}  // namespace warren::server
