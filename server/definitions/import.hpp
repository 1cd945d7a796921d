// Reads a definitions file, as any version of RabbitMQ wrote it and as people then saved it, and applies all of it or
// none.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.hpp"
#include "base/result.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server {

using Warnings = std::vector<std::string>;

struct ImportOptions {
  std::optional<std::string> vhost;  // If set, everything goes into this vhost, and users and vhosts are left out.
  std::string author;
  bool dry_run = false;
  std::function<Password(std::string_view)> hash_password;  // For users whose password is in plain text.
};

// Reads and hashes on the calling thread, which should not be an event loop. An error names the line or the object;
// the warnings name what Warren does not run. `done` is posted to `home`.
void import_definitions(Metadata& metadata, std::string_view file, const ImportOptions& options, Executor& home,
                        Completion<Warnings> done);

// Finds the faults that do not depend on the catalog, so that a node can refuse a file before it starts.
Result<> check_definitions(std::string_view file);

}  // namespace warren::server
