#include "server/definitions/export.hpp"

#include <nlohmann/json.hpp>

#include "server/catalog/policies/queue_arguments.hpp"
#include "server/message/exact_json.hpp"

namespace warren::server {
namespace {

using nlohmann::json;

// RabbitMQ goes by this to tell how passwords were hashed.
constexpr const char* definitions_version = "3.10.8";

json empty_export(std::initializer_list<const char*> more_sections) {
  json file = {{"rabbit_version", definitions_version},
               {"rabbitmq_version", definitions_version},
               {"product_name", "Warren"},
               {"product_version", WARREN_VERSION}};
  for (const char* section : {"parameters", "policies", "queues", "exchanges", "bindings"})
    file[section] = json::array();
  for (const char* section : more_sections) file[section] = json::array();
  return file;
}

json policy_body(const Policy& policy) {
  return {{"pattern", policy.pattern.text()},
          {"apply-to", policy.apply_to},
          {"priority", policy.priority},
          {"definition", table_to_json(policy.definition)}};
}

bool is_exported(const Queue& queue) { return !queue.owner && !queue.name.starts_with("amq."); }

void export_contents(const Vhost& vhost, json& file) {
  for (json& parameter : parameters_to_json(vhost)) file["parameters"].push_back(std::move(parameter));
  for (const auto& [name, policy] : vhost.policies) file["policies"].push_back(policy_to_json(vhost, policy));
  for (const auto& [name, queue] : vhost.queues) {
    if (!is_exported(*queue)) continue;
    json arguments = table_to_json(queue->arguments);
    // Name the type, or else an import would give the queue the vhost's default type.
    if (queue->type != vhost.default_queue_type) arguments["x-queue-type"] = name_of(queue->type);
    file["queues"].push_back({{"vhost", vhost.name},
                              {"name", name},
                              {"durable", queue->durable},
                              {"auto_delete", queue->auto_delete},
                              {"arguments", std::move(arguments)}});
    put_exact_entries(file["queues"].back(), "arguments", queue->arguments);
  }
  for (const auto& [name, exchange] : vhost.exchanges) {
    if (name.empty() || name.starts_with("amq.")) continue;
    file["exchanges"].push_back({{"vhost", vhost.name},
                                 {"name", name},
                                 {"type", name_of(exchange.type)},
                                 {"durable", exchange.durable},
                                 {"auto_delete", exchange.auto_delete},
                                 {"internal", exchange.internal}});
    put_table(file["exchanges"].back(), "arguments", exchange.arguments);
  }
  for (const Binding* binding : vhost.bindings.all()) {
    if (binding->destination_type == Resource::Queue && !is_exported(*vhost.queues.at(binding->destination))) continue;
    file["bindings"].push_back({{"vhost", vhost.name},
                                {"source", binding->source},
                                {"destination", binding->destination},
                                {"destination_type", name_of(binding->destination_type)},
                                {"routing_key", binding->routing_key}});
    put_table(file["bindings"].back(), "arguments", binding->arguments);
  }
}

void export_access(const Vhost& vhost, json& file) {
  const json metadata = {{"description", vhost.description},
                         {"tags", vhost.tags},
                         {"default_queue_type", name_of(vhost.default_queue_type)}};
  file["vhosts"].push_back({{"name", vhost.name}, {"metadata", metadata}});
  for (json& grant : permissions_to_json(vhost)) file["permissions"].push_back(std::move(grant));
  for (json& grant : topic_permissions_to_json(vhost)) file["topic_permissions"].push_back(std::move(grant));
}

}  // namespace

json permission_to_json(const std::string& user, const std::string& vhost, const Permission& permission) {
  return {{"user", user},
          {"vhost", vhost},
          {"configure", permission.configure.text()},
          {"write", permission.write.text()},
          {"read", permission.read.text()}};
}

json permissions_to_json(const Vhost& vhost) {
  json grants = json::array();
  for (const auto& [user, permission] : vhost.permissions)
    grants.push_back(permission_to_json(user, vhost.name, permission));
  return grants;
}

json topic_permissions_to_json(const Vhost& vhost) {
  json grants = json::array();
  for (const auto& [user, by_exchange] : vhost.topic_permissions) {
    for (const auto& [exchange, permission] : by_exchange) {
      grants.push_back({{"user", user},
                        {"vhost", vhost.name},
                        {"exchange", exchange},
                        {"write", permission.write},
                        {"read", permission.read}});
    }
  }
  return grants;
}

json export_definitions(const Catalog& catalog) {
  json file = empty_export({"users", "vhosts", "permissions", "topic_permissions"});
  file["global_parameters"] = global_parameters_to_json(catalog);
  for (const auto& [name, user] : catalog.users) {
    const std::string& algorithm = user.password.algorithm;
    file["users"].push_back({{"name", name},
                             {"password_hash", user.password.hash},
                             {"hashing_algorithm", algorithm.empty() ? "rabbit_password_hashing_sha256" : algorithm},
                             {"tags", user.tags},
                             {"limits", user.limits}});
  }
  for (const auto& [name, vhost] : catalog.vhosts) {
    export_access(vhost, file);
    export_contents(vhost, file);
  }
  return file;
}

json export_definitions(const Vhost& vhost) {
  json file = empty_export({});
  export_contents(vhost, file);
  for (json& section : file) {
    if (!section.is_array()) continue;
    for (json& entry : section) entry.erase("vhost");
  }
  return file;
}

json policy_to_json(const Vhost& vhost, const Policy& policy) {
  json object = policy_body(policy);
  object["vhost"] = vhost.name;
  object["name"] = policy.name;
  return object;
}

json parameters_to_json(const Vhost& vhost) {
  json list = json::array();
  const auto add = [&](std::string_view component, std::string_view name, json value) {
    list.push_back({{"vhost", vhost.name}, {"component", component}, {"name", name}, {"value", std::move(value)}});
  };
  if (!vhost.limits.empty()) add("vhost-limits", "limits", vhost.limits);
  for (const auto& [name, policy] : vhost.operator_policies) add("operator_policy", name, policy_body(policy));
  for (const auto& [component, by_name] : vhost.parameters) {
    for (const auto& [name, value] : by_name) add(component, name, json::parse(value));
  }
  return list;
}

json global_parameters_to_json(const Catalog& catalog) {
  json list = json::array();
  for (const auto& [name, value] : catalog.global_parameters)
    list.push_back({{"name", name}, {"value", json::parse(value)}});
  return list;
}

}  // namespace warren::server
