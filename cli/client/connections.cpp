// The commands that find clients, and close their connections.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "cli/client/client_command.hpp"
#include "cli/client/filters.hpp"
#include "cli/client/review.hpp"
#include "web/url.hpp"

namespace warren::cli {
namespace {

nlohmann::json find_clients(Invocation& call, std::string_view kind) {
  std::string path = call.has("--vhost") ? api_path({"vhosts", call["--vhost"], kind}) : api_path({kind});
  char separator = '?';
  for (const auto& [argument, option] : {std::pair{"search", "search"}, {"--of-user", "user"}, {"--node", "node"}}) {
    if (!call.has(argument)) continue;
    path += fmt::format("{}{}={}", std::exchange(separator, '&'), option, web::percent_encode(call[argument]));
  }
  auto clients = call.api().get(path);
  if (clients.empty()) {
    warn_if_missing(call, "--of-user", "users");
    warn_if_missing(call, "--node", "nodes");
  }
  return clients;
}

void list_connections(Invocation& call) {
  call.print_table(find_clients(call, "connections"), {{"NAME", "/name"},
                                                       {"USER", "/user"},
                                                       {"VHOST", "/vhost"},
                                                       {"NODE", "/node"},
                                                       {"STATE", "/state"},
                                                       {"CHANNELS", "/channels"},
                                                       {"UNACKED", "/messages_unacknowledged"},
                                                       {"CLIENT", "/user_provided_name"}});
}

void list_channels(Invocation& call) {
  call.print_table(find_clients(call, "channels"), {{"NAME", "/name"},
                                                    {"USER", "/user"},
                                                    {"VHOST", "/vhost"},
                                                    {"NODE", "/node"},
                                                    {"CONSUMERS", "/consumer_count"},
                                                    {"PREFETCH", "/prefetch_count"},
                                                    {"UNACKED", "/messages_unacknowledged"},
                                                    {"UNCONFIRMED", "/messages_unconfirmed"},
                                                    {"CLIENT", "/connection_details/user_provided_name"}});
}

void list_consumers(Invocation& call) {
  auto consumers = call.api().get(call.has("--vhost") ? api_path({"consumers", call["--vhost"]}) : "consumers");
  if (call.has("--queue")) {
    std::erase_if(consumers.get_ref<nlohmann::json::array_t&>(),
                  [&](const nlohmann::json& consumer) { return consumer.at("queue").at("name") != call["--queue"]; });
  }
  if (const auto missing = consumers.empty() ? missing_queue(call) : std::nullopt) throw Failure(*missing);
  call.print_table(consumers, {{"VHOST", "/queue/vhost"},
                               {"QUEUE", "/queue/name"},
                               {"TAG", "/consumer_tag"},
                               {"ACKS", "/ack_required"},
                               {"PREFETCH", "/prefetch_count"},
                               {"UNACKED", "/messages_unacknowledged"},
                               {"USER", "/channel_details/user"},
                               {"CONNECTION", "/channel_details/connection_name"},
                               {"CLIENT", "/channel_details/user_provided_name"}});
}

void close_connection(Invocation& call) {
  if (call.has("name") == call.has("--of-user") || (call["name"] + call["--of-user"]).empty()) {
    throw Failure("give either a connection's name, as list-connections shows it, or --of-user", Exit::Usage);
  }
  const bool one = call.has("name");
  const std::string path =
      one ? api_path({"connections", call["name"]}) : api_path({"connections", "username", call["--of-user"]});
  if (!one && call.api().get(path).empty()) throw Failure(fmt::format("{} has no connection", call["--of-user"]));
  if (review(call, {"DELETE", path}) == Review::Stop) return;
  call.api().remove(path, call["--reason"]);
  call.report_done(one ? "The connection is closed."
                       : fmt::format("The connections of {} are closed.", call["--of-user"]));
}

}  // namespace

std::vector<ClientCommand> connection_commands() {
  const std::vector<Argument> filters{
      {"search", "Any part of the address, the client's name, the user, node or virtual host"},
      {"--of-user", "Only those of this user"},
      {"--node", "Only those on this node"},
      only_vhost};
  return {
      {"list-connections", "List client connections", filters, list_connections},
      {"list-channels", "List the channels of those connections", filters, list_channels},
      {"list-consumers", "List consumers", {{"--queue", "Only those of this queue"}, only_vhost}, list_consumers},
      {"close-connection",
       "Close a connection, or all of one user's",
       {{"name", "As list-connections shows it"},
        {"--of-user", "Close all of this user's instead"},
        {"--reason", "What the client is told", Argument::Kind::Optional, "Closed from the command line"},
        dry_run_argument,
        yes_argument},
       close_connection},
  };
}

}  // namespace warren::cli
