#include "cli/offline/salvage.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "cli/data_directory.hpp"
#include "cli/offline/queue_names.hpp"
#include "cluster/storage/background/set_aside.hpp"
#include "cluster/storage/store_reader.hpp"
#include "server/queue/messages/markers.hpp"
#include "web/api/messages/messages.hpp"

namespace warren::cli {
namespace {

std::filesystem::path data_directory_of(const Invocation& call) {
  const char* from_environment = std::getenv("WARREN_DATA_DIR");  // NOLINT(concurrency-mt-unsafe): one thread runs.
  std::filesystem::path data = call.has("--data-dir") || !from_environment ? call["--data-dir"] : from_environment;
  if (!std::filesystem::is_directory(data / "messages")) {
    throw Failure(fmt::format("{} is not a node's data directory: it has no messages folder", data.string()));
  }
  return data;
}

void list_set_aside_files(const Invocation& call, cluster::FileSystem& files, const std::string& directory) {
  auto rows = nlohmann::json::array();
  for (const std::uint64_t number : cluster::list_set_aside(files, directory)) {
    const std::string path = cluster::set_aside_path(directory, number);
    nlohmann::json row = {{"number", number}, {"file", path}, {"messages", 0}, {"about", "unreadable"}};
    if (auto reader = cluster::SetAsideReader::open(files, path)) {
      std::uint64_t messages = 0;
      while (reader->next()) ++messages;
      row["messages"] = messages;
      row["time"] = fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(reader->time())));
      row["about"] = reader->caption();
    }
    rows.push_back(std::move(row));
  }
  if (rows.empty()) {
    return call.print(rows, "Nothing is set aside. With --replicas, this lists the queues that a stopped node holds.");
  }
  call.print_table(rows, {{"NUMBER", "/number"}, {"TIME", "/time"}, {"MESSAGES", "/messages"}, {"ABOUT", "/about"}});
}

cluster::SetAsideReader open_set_aside_file(const Invocation& call, cluster::FileSystem& files,
                                            const std::string& directory) {
  for (const std::uint64_t number : cluster::list_set_aside(files, directory)) {
    if (std::to_string(number) != call["number"]) continue;
    const std::string path = cluster::set_aside_path(directory, number);
    if (auto reader = cluster::SetAsideReader::open(files, path)) return std::move(*reader);
    throw Failure(fmt::format("{} is unreadable: its first bytes are damaged", path));
  }
  throw Failure(fmt::format("{} has no set-aside file with the number {}: 'warren salvage' lists them", directory,
                            call["number"]));
}

// Drops the CC header and user_id, since the message must reach this queue alone and is published as the operator.
void publish_again(Invocation& call, web::Json message) {
  message["routing_key"] = call["--to-queue"];
  web::Json& properties = message["properties"];
  properties.erase("user_id");
  if (properties.contains("headers")) properties["headers"].erase("CC");
  const std::string path = api_path({"exchanges", call["--vhost"], "amq.default", "publish"});
  if (!call.api().call("POST", path, message.dump()).value("routed", false)) {
    throw Failure(fmt::format("queue '{}' in vhost '{}' does not exist, or did not take the message",
                              call["--to-queue"], call["--vhost"]));
  }
}

using MessageVisitor = std::function<void(const cluster::Message&)>;

// Prints or publishes each message that `read_all` visits.
void hand_out(Invocation& call, const std::function<void(const MessageVisitor&)>& read_all) {
  if (!call.has("--to-queue")) {
    return read_all([](const cluster::Message& message) {
      const web::Json described = web::describe_message(message.payload, {});
      fmt::print("{}\n", described.dump(-1, ' ', false, web::Json::error_handler_t::replace));
    });
  }
  std::uint64_t published = 0;
  try {
    read_all([&](const cluster::Message& message) {
      publish_again(call, web::describe_message(message.payload, {.always_base64 = true}));
      ++published;
    });
  } catch (const Failure& failure) {
    throw Failure(fmt::format("stopped after {} messages: {}", published, failure.what()), failure.exit());
  }
  call.print({{"published", published}}, fmt::format("Messages published: {}. The {} stays until you delete it.",
                                                     published, call.has("number") ? "file" : "directory"));
}

void salvage_set_aside(Invocation& call, cluster::FileSystem& files, const std::string& directory) {
  if (!call.has("number")) return list_set_aside_files(call, files, directory);
  cluster::SetAsideReader reader = open_set_aside_file(call, files, directory);
  hand_out(call, [&](const MessageVisitor& visit) {
    while (const auto message = reader.next()) visit(*message);
  });
  if (reader.unreadable_bytes() > 0) {
    throw Failure(fmt::format("{} bytes of the file are damaged, and were passed over", reader.unreadable_bytes()));
  }
}

void list_replicas(const Invocation& call, const cluster::StoreReader& store, const std::filesystem::path& data) {
  const auto names = read_queue_names(data);
  auto rows = nlohmann::json::array();
  for (const auto& [queue, replica] : store.replicas()) {
    const auto markers = replica.priorities.find(server::marker_priority);
    const std::uint64_t messages =
        replica.held.size() - (markers == replica.priorities.end() ? 0 : markers->second.size());
    if (messages == 0) continue;
    nlohmann::json row = {{"id", queue.value()}, {"messages", messages}, {"vhost", nullptr}, {"name", nullptr}};
    if (const auto known = names.find(queue); known != names.end()) {
      row["vhost"] = known->second.vhost;
      row["name"] = known->second.name;
    }
    rows.push_back(std::move(row));
  }
  if (rows.empty()) return call.print(rows, "No replica here holds a message.");
  call.print_table(rows, {{"ID", "/id"}, {"MESSAGES", "/messages"}, {"VHOST", "/vhost"}, {"NAME", "/name"}});
}

QueueId chosen_replica(const Invocation& call, const cluster::StoreReader& store) {
  for (const auto& [queue, replica] : store.replicas()) {
    if (std::to_string(queue.value()) == call["--replica"]) return queue;
  }
  throw Failure(
      fmt::format("no replica here has the id {}: 'warren salvage --replicas' lists them", call["--replica"]));
}

void salvage_replicas(Invocation& call, cluster::FileSystem& files, const std::filesystem::path& data) {
  const DataDirectory lock(data);  // A running node would move messages while they are read.
  const auto store = must(cluster::StoreReader::open(files, data / "messages"));
  if (!call.has("--replica")) return list_replicas(call, *store, data);

  const QueueId queue = chosen_replica(call, *store);
  cluster::IdSet lost;
  hand_out(call, [&](const MessageVisitor& visit) {
    lost = store->read(queue, [&](const cluster::Message& message) {
      if (message.priority != server::marker_priority) visit(message);
    });
  });
  if (!lost.empty()) throw Failure(fmt::format("{} messages are damaged, and were passed over", lost.size()));
  if (store->found_damage()) throw Failure("the directory is damaged, so this replica may have held more messages");
}

void salvage(Invocation& call) {
  const bool replicas = call.has("--replicas") || call.has("--replica");
  if (replicas && call.has("number")) {
    throw Failure("give the number of a set-aside file or ask for replicas, not both", Exit::Usage);
  }
  if (call.has("--to-queue") && !call.has("number") && !call.has("--replica")) {
    throw Failure("--to-queue needs the number of a file, which 'warren salvage' lists, or --replica", Exit::Usage);
  }
  const std::filesystem::path data = data_directory_of(call);
  const auto files = cluster::make_posix_file_system();
  replicas ? salvage_replicas(call, *files, data) : salvage_set_aside(call, *files, data / "messages");
}

}  // namespace

ClientCommand salvage_command() {
  return {"salvage",
          "List or read the messages that a node set aside, or all that a stopped node holds",
          {{"number", "Print this set-aside file's messages, one JSON object to a line"},
           {"--data-dir", "The node's data directory", Argument::Kind::Optional, "warren-data"},
           {"--replicas", "List the queues that a stopped node holds messages of", Argument::Kind::Switch},
           {"--replica", "Print the messages of the queue with this id"},
           {"--to-queue", "Publish them to this queue instead"},
           vhost_argument},
          salvage};
}

}  // namespace warren::cli
