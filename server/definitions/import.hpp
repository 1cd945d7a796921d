// Applies a definitions file: all of it or none.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/executor.hpp"
#include "base/result.hpp"
#include "server/catalog/metadata.hpp"
#include "server/definitions/reader.hpp"

namespace warren::server {

struct ImportOptions {
  std::optional<std::string> vhost;  // If set, everything goes into this vhost, and users and vhosts are left out.
  Actor actor;
  bool dry_run = false;

  // For users whose password is in plain text. It completes on the import's executor.
  std::function<void(std::string, std::function<void(Password)>)> hash_password;

  bool at_start_up = false;  // Such a file may leave nobody who can administer the cluster.
};

// What an import would do to the catalog as it is now, with all its warnings in the report. It changes nothing, and
// is too slow for an event loop.
Result<Definitions> plan_import(const Metadata& metadata, std::string_view file, const ImportOptions& options);

struct ImportThreads {
  Executor& home;      // The caller's, where `done` runs too.
  Executor& planning;  // For plan_import(), which takes seconds over a large file.
};

void import_definitions(Metadata& metadata, std::string file, const ImportOptions& options, ImportThreads threads,
                        Completion<ImportReport> done);

// Finds the faults that do not depend on the catalog, so that a node can refuse a file before it starts.
Result<> check_definitions(std::string_view file);

}  // namespace warren::server
