#include "cli/backup/restore_plan.hpp"

#include <fmt/core.h>

#include <utility>

namespace warren::cli {
namespace {

constexpr std::size_t definitions_per_import = 1000;

nlohmann::json::array_t& section_of(nlohmann::json& definitions, const char* name) {
  if (!definitions.contains(name)) definitions[name] = nlohmann::json::array();
  return definitions[name].get_ref<nlohmann::json::array_t&>();
}

// `blank` has the fields that say who wrote the definitions, by which an import decides how to read them.
void move_section(nlohmann::json& definitions, const char* name, const nlohmann::json& blank,
                  std::vector<nlohmann::json>& imports) {
  std::size_t moved = 0;
  for (nlohmann::json& entry : section_of(definitions, name)) {
    if (moved++ % definitions_per_import == 0) imports.push_back(blank);
    imports.back()[name].push_back(std::move(entry));
  }
  definitions.erase(name);
}

std::vector<std::string> drop_grants_to_strangers(nlohmann::json& definitions, std::set<std::string> users) {
  for (const nlohmann::json& user : section_of(definitions, "users")) users.insert(user.at("name").get<std::string>());
  std::set<std::string> warnings;
  for (const char* name : {"permissions", "topic_permissions"}) {
    std::erase_if(section_of(definitions, name), [&](const nlohmann::json& grant) {
      const auto user = grant.at("user").get<std::string>();
      if (users.contains(user)) return false;
      warnings.insert(fmt::format("the cluster has no user '{}', so their permissions are left out", user));
      return true;
    });
  }
  return {warnings.begin(), warnings.end()};
}

}  // namespace

RestorePlan plan_restore(nlohmann::json definitions, std::set<std::string> users) {
  nlohmann::json blank = nlohmann::json::object();
  for (auto field = definitions.begin(); field != definitions.end(); ++field) {
    if (!field->is_array()) blank[field.key()] = *field;
  }

  // Policies come before queues, which then have their mirrors from the start.
  RestorePlan plan;
  nlohmann::json first = blank;
  for (const char* name : {"vhosts", "policies"}) first[name] = std::exchange(section_of(definitions, name), {});
  for (nlohmann::json& parameter : std::exchange(section_of(definitions, "parameters"), {})) {
    nlohmann::json& import = parameter.value("component", "") == "operator_policy" ? first : definitions;
    import["parameters"].push_back(std::move(parameter));
  }
  plan.queues.push_back(std::move(first));
  move_section(definitions, "exchanges", blank, plan.queues);
  move_section(definitions, "queues", blank, plan.queues);
  move_section(definitions, "bindings", blank, plan.bindings);
  plan.warnings = drop_grants_to_strangers(definitions, std::move(users));
  plan.last = std::move(definitions);
  return plan;
}

}  // namespace warren::cli
