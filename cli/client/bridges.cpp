// The commands for shovels and federation.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/client/client_command.hpp"
#include "cli/client/review.hpp"

namespace warren::cli {
namespace {

// One of the two kinds of parameter that define bridges.
struct BridgeComponent {
  const char* name;
  const char* noun;
};

constexpr BridgeComponent shovels{"shovel", "Shovel"};
constexpr BridgeComponent upstreams{"federation-upstream", "Upstream"};

std::string in_chosen_vhost(const Invocation& call, const std::string& path) {
  return call.has("--vhost") ? path + "/" + api_path({call["--vhost"]}) : path;
}

// The API has RabbitMQ's words, which differ between shovels and links. The table has one set for both.
nlohmann::json bridge_row(nlohmann::json bridge) {
  const bool is_link = bridge.contains("upstream");
  const std::string kind = is_link ? bridge.at("type").get<std::string>() : "shovel";
  bridge["kind"] = kind;
  if (is_link) bridge.update({{"name", bridge.at(kind)}, {"state", bridge.at("status")}});
  if (const char* cause = is_link ? "error" : "reason"; bridge.contains(cause)) {
    bridge.update({{"state", "failed"}, {"trouble", bridge.at(cause)}});
  } else if (bridge.value("blocked_status", "") == "blocked") {
    bridge.update({{"state", "blocked"}, {"trouble", bridge.at("blocked_reason")}});
  }
  return bridge;
}

void list_bridge_states(Invocation& call) {
  nlohmann::json answer = nlohmann::json::object();
  nlohmann::json rows = nlohmann::json::array();
  for (const char* list : {"shovels", "federation-links"}) {
    answer[list] = call.api().get(in_chosen_vhost(call, list));
    for (const auto& bridge : answer[list]) rows.push_back(bridge_row(bridge));
  }
  call.print(answer, table(rows, {{"VHOST", "/vhost"},
                                  {"KIND", "/kind"},
                                  {"NAME", "/name"},
                                  {"UPSTREAM", "/upstream"},
                                  {"STATE", "/state"},
                                  {"NODE", "/node"},
                                  {"FORWARDED", "/forwarded"},
                                  {"PENDING", "/pending"},
                                  {"UNROUTABLE", "/unroutable"},
                                  {"TROUBLE", "/trouble"}}));
}

// It leaves the values out, since their URIs hold passwords.
void list_upstreams(Invocation& call) {
  const std::string path = in_chosen_vhost(call, api_path({"parameters", upstreams.name}));
  nlohmann::json rows = call.api().get(path + "?columns=vhost,name,stopped");
  for (auto& row : rows) row.emplace("stopped", false);
  call.print_table(rows, {{"VHOST", "/vhost"}, {"NAME", "/name"}, {"STOPPED", "/stopped"}});
}

std::string parameter_path(const Invocation& call, const BridgeComponent& component) {
  return api_path({"parameters", component.name, call["--vhost"], call["name"]});
}

void change_bridge(Invocation& call, const BridgeComponent& component, const ApiChange& change, const char* done) {
  if (review_and_apply(call, change)) call.report_done(fmt::format("{} {} is {}.", component.noun, call["name"], done));
}

template <const BridgeComponent& component>
void set_bridge(Invocation& call) {
  const std::string text = call["definition"] == "-" ? must(read_file("-", "definition")) : call["definition"];
  const auto value = nlohmann::json::parse(text, nullptr, false);
  if (!value.is_object()) throw Failure("the definition must be a JSON object: --help has an example", Exit::Usage);
  const bool stopped = call.has("--stopped");
  const nlohmann::json body = {{"value", value}, {"stopped", stopped}};
  change_bridge(call, component, {"PUT", parameter_path(call, component), body.dump()},
                stopped ? "set, and stopped" : "set and started");
}

template <const BridgeComponent& component>
void stop_bridge(Invocation& call) {
  change_bridge(call, component, {"POST", parameter_path(call, component) + "/stop"}, "stopped");
}

template <const BridgeComponent& component>
void start_bridge(Invocation& call) {
  change_bridge(call, component, {"POST", parameter_path(call, component) + "/start"}, "started");
}

template <const BridgeComponent& component>
void delete_bridge(Invocation& call) {
  change_bridge(call, component, {"DELETE", parameter_path(call, component)}, "deleted");
}

}  // namespace

std::vector<ClientCommand> bridge_commands() {
  using enum Argument::Kind;
  constexpr Argument name{"name", "Its name", Required};
  const std::vector<Argument> named{name, vhost_argument, dry_run_argument, yes_argument};
  const auto defined = [&name](const char* help) -> std::vector<Argument> {
    return {name,
            {"definition", help, Required},
            vhost_argument,
            {"--stopped", "Keep the settings, and run nothing yet", Switch},
            dry_run_argument,
            yes_argument};
  };
  return {
      {"list-bridges", "List shovels and federation links, with their state", {only_vhost}, list_bridge_states},
      {"set-shovel", "Create or replace a shovel, and start it",
       defined(R"(A JSON object, such as '{"src-uri":"amqp://","src-queue":"a","dest-uri":"amqp://east"}'; )"
               "- is the standard input"),
       set_bridge<shovels>},
      {"stop-shovel", "Stop a shovel, and keep its settings", named, stop_bridge<shovels>},
      {"start-shovel", "Start a shovel that is stopped", named, start_bridge<shovels>},
      {"delete-shovel", "Delete a shovel", named, delete_bridge<shovels>},
      {"list-upstreams", "List federation upstreams", {only_vhost}, list_upstreams},
      {"set-upstream", "Create or replace a federation upstream, and start it",
       defined(R"(A JSON object, such as '{"uri":"amqp://east"}'; - is the standard input)"), set_bridge<upstreams>},
      {"stop-upstream", "Stop all the links of an upstream, and keep its settings", named, stop_bridge<upstreams>},
      {"start-upstream", "Start an upstream that is stopped", named, start_bridge<upstreams>},
      {"delete-upstream", "Delete an upstream with its links", named, delete_bridge<upstreams>},
  };
}

}  // namespace warren::cli
