// RabbitMQ accepts some values that Warren refuses, such as a TTL of a thousand years. These functions make such a
// value fit, so that it does not keep a whole file from being imported. What both brokers refuse is left to be refused.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "server/catalog/commands.hpp"
#include "server/definitions/origin.hpp"

namespace warren::server {

// Each of these three returns a sentence for every change that it has made.
std::vector<std::string> fit_definition(FieldTable& definition, const FileOrigin& origin);
std::vector<std::string> fit_queue_arguments(FieldTable& arguments);
std::vector<std::string> fit_exchange_arguments(FieldTable& arguments);

// The same for the file's entry of a queue or an exchange, since a FieldTable cannot hold such names.
std::vector<std::string> drop_overlong_arguments(nlohmann::json& entry);

// The name itself, unless it is empty or too long.
std::string fit_policy_name(const std::string& name);

// Turns [["a", 1]] into {"a": 1}, and returns any other value as it is.
nlohmann::json object_from_pairs(const nlohmann::json& value);

}  // namespace warren::server
