#include "server/definitions/export.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "server/catalog/policies/queue_arguments.hpp"
#include "server/definitions/migration_names.hpp"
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

json without_migration(json parameters) {
  std::erase_if(parameters.get_ref<json::array_t&>(), [](const json& parameter) {
    return is_migration_name(parameter.at("name").get_ref<const std::string&>());
  });
  return parameters;
}

void export_settings(const Vhost& vhost, json& file) {
  for (json& parameter : without_migration(parameters_to_json(vhost)))
    file["parameters"].push_back(std::move(parameter));
  for (const auto& [name, policy] : vhost.policies) file["policies"].push_back(policy_to_json(vhost, policy));
}

json exported_entry(const Vhost& vhost, const Queue& queue) {
  json arguments = table_to_json(queue.arguments);
  // Name the type, or else an import would give the queue the vhost's default type.
  if (queue.type != vhost.default_queue_type) arguments["x-queue-type"] = name_of(queue.type);
  json entry = {{"name", queue.name},
                {"durable", queue.durable},
                {"auto_delete", queue.auto_delete},
                {"arguments", std::move(arguments)}};
  put_exact_entries(entry, "arguments", queue.arguments);
  return entry;
}

json exported_entry(const Vhost& /*vhost*/, const Exchange& exchange) {
  json entry = {{"name", exchange.name},
                {"type", name_of(exchange.type)},
                {"durable", exchange.durable},
                {"auto_delete", exchange.auto_delete},
                {"internal", exchange.internal}};
  put_table(entry, "arguments", exchange.arguments);
  return entry;
}

json exported_entry(const Vhost& /*vhost*/, const Binding& binding) {
  json entry = {{"source", binding.source},
                {"destination", binding.destination},
                {"destination_type", name_of(binding.destination_type)},
                {"routing_key", binding.routing_key}};
  put_table(entry, "arguments", binding.arguments);
  return entry;
}

// Bytes that are not UTF-8 become U+FFFD, so that no name can break the file.
std::string exported_text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

void export_access(const Vhost& vhost, json& file) {
  const json metadata = {{"description", vhost.description},
                         {"tags", vhost.tags},
                         {"default_queue_type", name_of(vhost.default_queue_type)}};
  file["vhosts"].push_back({{"name", vhost.name}, {"metadata", metadata}});
  for (json& grant : permissions_to_json(vhost)) file["permissions"].push_back(std::move(grant));
  for (json& grant : topic_permissions_to_json(vhost)) file["topic_permissions"].push_back(std::move(grant));
}

// These two give the file with its lists of queues, exchanges and bindings still empty.
json outline_of(const Catalog& catalog) {
  json file = empty_export({"users", "vhosts", "permissions", "topic_permissions"});
  file["global_parameters"] = without_migration(global_parameters_to_json(catalog));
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
    export_settings(vhost, file);
  }
  return file;
}

json outline_of(const Vhost& vhost) {
  json file = empty_export({});
  export_settings(vhost, file);
  for (json& section : file) {
    if (!section.is_array()) continue;
    for (json& entry : section) entry.erase("vhost");
  }
  return file;
}

}  // namespace

bool is_exported(const Queue& queue) { return !queue.owner && !queue.name.starts_with("amq."); }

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

DefinitionsExport::DefinitionsExport(Catalog snapshot, const std::optional<std::string>& vhost)
    : catalog_(std::move(snapshot)), names_vhosts_(!vhost) {
  ByName<std::deque<Entry>> long_sections{{"queues", {}}, {"exchanges", {}}, {"bindings", {}}};
  for (const auto& [name, each] : catalog_.vhosts) {
    if (!vhost || name == *vhost) list_entries(each, long_sections);
  }

  const json outline = vhost ? outline_of(catalog_.vhosts.at(*vhost)) : outline_of(catalog_);
  std::string text;
  char separator = '{';
  for (const auto& section : outline.items()) {
    text += std::exchange(separator, ',') + exported_text(section.key()) + ':';
    const auto entries = long_sections.find(section.key());
    if (entries == long_sections.end()) {
      text += exported_text(section.value());
    } else {
      parts_.push_back({std::exchange(text, "]") + '[', std::move(entries->second)});
    }
  }
  parts_.push_back({text + '}'});
}

void DefinitionsExport::list_entries(const Vhost& vhost, ByName<std::deque<Entry>>& sections) {
  std::deque<Entry>& queues = sections.at("queues");
  for (const auto& [name, queue] : vhost.queues) {
    if (is_exported(*queue)) queues.push_back({&vhost, queue.get()});
  }
  std::deque<Entry>& exchanges = sections.at("exchanges");
  for (const auto& [name, exchange] : vhost.exchanges) {
    if (!name.empty() && !name.starts_with("amq.")) exchanges.push_back({&vhost, &exchange});
  }
  std::deque<Entry>& bindings = sections.at("bindings");
  for (const Binding* binding : vhost.bindings.all()) {
    if (binding->destination_type != Resource::Queue || is_exported(*vhost.queues.at(binding->destination)))
      bindings.push_back({&vhost, binding});
  }
}

bool DefinitionsExport::write_next(std::string& out) {
  constexpr std::size_t entries_per_piece = 100;
  Part& part = parts_.front();
  out += std::exchange(part.text, {});
  for (std::size_t written = 0; written < entries_per_piece && !part.entries.empty(); ++written) {
    const Entry& next = part.entries.front();
    json entry = std::visit([&](const auto* object) { return exported_entry(*next.vhost, *object); }, next.object);
    if (names_vhosts_) entry["vhost"] = next.vhost->name;
    out += exported_text(entry);
    part.entries.pop_front();
    if (!part.entries.empty()) out += ',';
  }
  if (part.entries.empty()) parts_.pop_front();
  return !parts_.empty();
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
    for (const auto& [name, value] : by_name) {
      add(component, name, json::parse(value));
      if (vhost.is_stopped(component, name)) list.back()["stopped"] = true;
    }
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
