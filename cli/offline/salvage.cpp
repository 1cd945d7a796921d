#include "cli/offline/salvage.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "cluster/storage/background/set_aside.hpp"
#include "web/api/messages/messages.hpp"

namespace warren::cli {
namespace {

std::string store_directory(const Invocation& call) {
  const char* from_environment = std::getenv("WARREN_DATA_DIR");  // NOLINT(concurrency-mt-unsafe): one thread runs.
  const std::filesystem::path data =
      call.has("--data-dir") || !from_environment ? call["--data-dir"] : from_environment;
  if (!std::filesystem::is_directory(data / "messages")) {
    throw Failure(fmt::format("{} is not a node's data directory: it has no messages folder", data.string()));
  }
  return data / "messages";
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
  if (rows.empty()) return call.print(rows, "Nothing is set aside.");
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

void publish_all_again(Invocation& call, cluster::SetAsideReader& reader) {
  std::uint64_t published = 0;
  try {
    for (; const auto message = reader.next(); ++published) {
      publish_again(call, web::describe_message(message->payload, {.always_base64 = true}));
    }
  } catch (const Failure& failure) {
    throw Failure(fmt::format("stopped after {} messages: {}", published, failure.what()), failure.exit());
  }
  call.print({{"published", published}},
             fmt::format("Messages published: {}. The file stays until you delete it.", published));
}

void salvage(Invocation& call) {
  if (call.has("--to-queue") && !call.has("number")) {
    throw Failure("--to-queue needs the number of a file: 'warren salvage' lists them", Exit::Usage);
  }
  const std::string directory = store_directory(call);
  const auto files = cluster::make_posix_file_system();
  if (!call.has("number")) return list_set_aside_files(call, *files, directory);

  cluster::SetAsideReader reader = open_set_aside_file(call, *files, directory);
  if (call.has("--to-queue")) {
    publish_all_again(call, reader);
  } else {
    while (const auto message = reader.next()) {
      const web::Json described = web::describe_message(message->payload, {});
      fmt::print("{}\n", described.dump(-1, ' ', false, web::Json::error_handler_t::replace));
    }
  }
  if (reader.unreadable_bytes() > 0) {
    throw Failure(fmt::format("{} bytes of the file are damaged, and were passed over", reader.unreadable_bytes()));
  }
}

}  // namespace

ClientCommand salvage_command() {
  return {"salvage",
          "List or read the messages that this node set aside instead of discarding them",
          {{"number", "Print this file's messages, one JSON object to a line"},
           {"--data-dir", "The node's data directory", Argument::Kind::Optional, "warren-data"},
           {"--to-queue", "Publish them to this queue instead"},
           vhost_argument},
          salvage};
}

}  // namespace warren::cli
