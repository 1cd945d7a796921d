// Turns a definitions file, as any version of RabbitMQ wrote it, into commands.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "server/catalog/commands.hpp"
#include "server/definitions/origin.hpp"

namespace warren::server {

struct ImportReport {
  std::vector<std::string> warnings;          // What Warren leaves out, changes, ignores or does differently.
  std::vector<std::string> cautions;          // Signs of a mistake in a file that is applied whole. None quotes it.
  std::map<std::string, std::size_t> counts;  // How many objects of each section are applied.
  bool vhost_assumed = false;  // Some objects name no vhost and go into "/", as those of one vhost's export would.
};

struct PlainPassword {
  std::size_t step = 0;  // The PutUser that waits for its hash.
  std::string text;
};

struct Definitions {
  FileOrigin origin;
  Batch batch;
  std::vector<PlainPassword> plain_passwords;      // Users come first, so no later change to the batch moves them.
  std::map<std::size_t, double> exact_priorities;  // By step as it was read, those that a PutPolicy cannot hold.
  ImportReport report;
};

// An error names the line or the object. With `into_vhost`, the file's own vhosts are disregarded.
Result<Definitions> read_definitions(std::string_view file, const std::optional<std::string>& into_vhost,
                                     const std::string& author);

}  // namespace warren::server
