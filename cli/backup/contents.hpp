// What the entries of a backup mean. docs/backup.md describes them.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "cli/backup/archive.hpp"

namespace warren::cli {

// A queue, or a delayed exchange with the messages that wait in it.
struct SavedQueue {
  std::string vhost;
  std::string name;
  std::string kind;      // "queue" or "exchange".
  bool expires = false;  // It is deleted if nobody uses it.
  std::uint64_t messages = 0;

  std::string description() const;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedQueue, vhost, name, kind, expires, messages)

struct BackupContents {
  std::string time;
  std::string vhost;  // Empty if it is of the whole cluster.
  nlohmann::json definitions;
  std::map<std::string, SavedQueue> queues;  // By the folder that has their messages.

  std::uint64_t messages() const;

  // Leaves out the other vhosts, the users and the global parameters.
  void narrow_to(const std::string& only_vhost);

  // These two throw as the archive does. read_from() checks all of it, down to each message's record.
  void write_to(ArchiveWriter& archive) const;
  static BackupContents read_from(ArchiveReader& archive);
};

std::string page_name(const std::string& folder, std::uint64_t number);

// Nothing if the entry is not a page of messages.
std::optional<std::string> folder_of_page(std::string_view name);

// Checks the records of a page, and counts them.
Result<std::uint64_t> count_records(std::string_view page);

}  // namespace warren::cli
