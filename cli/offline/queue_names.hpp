// The names that a stopped node's cluster.db has for its queues.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/ids.hpp"

namespace warren::cli {

struct QueueName {
  std::string vhost;
  std::string name;
};

// Empty if the file is missing or unreadable. It changes nothing in the directory.
std::map<QueueId, QueueName> read_queue_names(const std::filesystem::path& data_directory);

}  // namespace warren::cli
