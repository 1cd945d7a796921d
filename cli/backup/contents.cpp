#include "cli/backup/contents.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "server/message/saved_message.hpp"

namespace warren::cli {
namespace {

constexpr const char* definitions_entry = "definitions.json";
constexpr const char* manifest_entry = "manifest.json";

}  // namespace

std::string SavedQueue::description() const { return fmt::format("{} '{}' in vhost '{}'", kind, name, vhost); }

std::uint64_t BackupContents::messages() const {
  std::uint64_t total = 0;
  for (const auto& [folder, queue] : queues) total += queue.messages;
  return total;
}

void BackupContents::narrow_to(const std::string& only_vhost) {
  vhost = only_vhost;
  std::erase_if(queues, [&](const auto& entry) { return entry.second.vhost != vhost; });
  for (auto section = definitions.begin(); section != definitions.end(); ++section) {
    if (!section->is_array()) continue;
    const char* field = section.key() == "vhosts" ? "name" : "vhost";
    std::erase_if(section->get_ref<nlohmann::json::array_t&>(),
                  [&](const nlohmann::json& entry) { return entry.value(field, "") != vhost; });
  }
}

void BackupContents::write_to(ArchiveWriter& archive) const {
  const nlohmann::json manifest = {{"time", time}, {"vhost", vhost}, {"queues", queues}};
  archive.add(definitions_entry, definitions.dump() + '\n');
  archive.add(manifest_entry, manifest.dump(2) + '\n');
}

BackupContents BackupContents::read_from(ArchiveReader& archive) {
  std::map<std::string, std::uint64_t> counts;
  std::map<std::string, std::string> documents;
  archive.read([&](const std::string& name, std::string_view content) {
    if (const auto folder = folder_of_page(name)) {
      const auto count = count_records(content);
      if (!count) throw archive.damaged(name + ": " + count.error().message);
      counts[*folder] += *count;
    } else if (name == definitions_entry || name == manifest_entry) {
      documents[name] = content;
    } else {
      throw archive.damaged(name + " does not belong in it");
    }
  });

  BackupContents contents;
  try {
    const auto manifest = nlohmann::json::parse(documents[manifest_entry]);
    manifest.at("time").get_to(contents.time);
    manifest.at("vhost").get_to(contents.vhost);
    manifest.at("queues").get_to(contents.queues);
    contents.definitions = nlohmann::json::parse(documents[definitions_entry]).get<nlohmann::json::object_t>();
  } catch (const nlohmann::json::exception&) {
    throw archive.damaged("its manifest or its definitions cannot be read");
  }
  for (const auto& [folder, queue] : contents.queues) {
    if (queue.messages == 0 || counts[folder] == queue.messages) continue;
    throw archive.damaged(
        fmt::format("it has {} messages of {}, and not {}", counts[folder], queue.description(), queue.messages));
  }
  return contents;
}

std::string page_name(const std::string& folder, std::uint64_t number) {
  return fmt::format("messages/{}/{:08}", folder, number);
}

std::optional<std::string> folder_of_page(std::string_view name) {
  const auto parts = text::split(name, '/');
  if (parts.size() != 3 || parts[0] != "messages") return std::nullopt;
  return std::string(parts[1]);
}

Result<std::uint64_t> count_records(std::string_view page) {
  std::uint64_t count = 0;
  for (server::OctetReader input(page); !input.at_end(); ++count) {
    const auto message = server::SavedMessage::read(input);
    WARREN_TRY(message);
    if (message->missing_bytes() > 0) return Error{ErrorCode::Invalid, "a message's body is cut short"};
  }
  return count;
}

}  // namespace warren::cli
