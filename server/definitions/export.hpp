// The catalog in the form of RabbitMQ's definitions, which its API shares.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "server/catalog/catalog.hpp"

namespace warren::server {

// Both omit exclusive queues, standard exchanges and the bindings that every queue has.
nlohmann::json export_definitions(const Catalog& catalog);
nlohmann::json export_definitions(const Vhost& vhost);  // It names no vhost, so that it can go into another.

nlohmann::json policy_to_json(const Vhost& vhost, const Policy& policy);

nlohmann::json permission_to_json(const std::string& user, const std::string& vhost, const Permission& permission);

// Lists.
nlohmann::json permissions_to_json(const Vhost& vhost);
nlohmann::json topic_permissions_to_json(const Vhost& vhost);

// Lists too. As in RabbitMQ, a vhost's limits and operator policies are among its parameters.
nlohmann::json parameters_to_json(const Vhost& vhost);
nlohmann::json global_parameters_to_json(const Catalog& catalog);

}  // namespace warren::server
