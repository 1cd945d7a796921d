// Checks the parameters that define bridges, for the API and for imports.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "server/access/principal.hpp"
#include "server/amqp/client/uri.hpp"

namespace warren::server::bridges {

bool defines_bridges(std::string_view component);

struct CheckedParameter {
  std::vector<amqp::Uri> uris;
  std::vector<std::string> warnings;  // Of what works otherwise than in RabbitMQ.
};

// Invalid, with the cause.
Result<CheckedParameter> check_parameter(std::string_view component, const nlohmann::json& value);

// The vhost of a URI that names none: "/" for a shovel, and for federation the vhost that the link is in.
std::string_view default_vhost(std::string_view component, std::string_view own_vhost);

// A local URI needs no login, so its author must have permissions in its vhost. Invalid otherwise.
Result<> check_author(const Catalog& catalog, const Principal& author, const std::vector<amqp::Uri>& uris,
                      std::string_view vhost_by_default);

}  // namespace warren::server::bridges
