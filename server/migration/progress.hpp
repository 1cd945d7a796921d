// How far a migration has come, and what keeps it from finishing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/bridges/report.hpp"
#include "server/migration/fields.hpp"
#include "server/migration/survey.hpp"

namespace warren::server::migration {

struct QueueProgress {
  std::string state;  // One of the words that docs/migrating.md lists.
  std::string reason;
  std::optional<std::uint64_t> remaining;  // On the old broker.
  std::uint64_t consumers = 0;             // Likewise.
  std::uint64_t moved = 0;                 // Since its shovel last started.
  double rate = 0;
  bool is_on_warren = false;
};

struct Progress {
  Survey survey;
  std::map<QueueName, QueueProgress> queues;
  bool stopped = false;

  // `shovels` are the reports of those that run.
  static Progress of(Survey survey, const Catalog& catalog, const std::map<BridgeKey, bridges::Report>& shovels);

  // Empty if nothing is known to remain. With `leaves_uncarried`, what no migration can carry does not count.
  std::vector<std::string> obstacles(bool leaves_uncarried) const;

  // What a finish that met no obstacle leaves behind all the same.
  std::vector<std::string> leftovers() const;

  // Whether anything was published or carried since the earlier look. This shows the publishers that stay connected
  // too briefly to be listed.
  bool has_traffic_since(const Progress& earlier) const;

  Json to_json() const;
};

}  // namespace warren::server::migration
