// Decides which queues get a shovel, and gives the commands that make, stop and remove those.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/migration/survey.hpp"

namespace warren::server::migration {

// Why no migration can carry this queue's messages. Nothing if one can.
std::optional<std::string> why_uncarried(const QueueName& name, const OldQueue& queue);

struct Plan {
  std::vector<QueueName> carried;
  std::map<QueueName, std::string> left;  // With the reason.

  // `catalog` is Warren's, after the import.
  static Plan of(const Survey& survey, const Catalog& catalog);
};

// Starts a shovel for each queue that is carried, and removes the others. One that runs as it should is left alone.
std::vector<Command> shovel_changes(const Plan& plan, const Record& record, const Catalog& catalog);
std::vector<Command> shovel_stops(const Catalog& catalog);
std::vector<Command> shovel_removals(const Catalog& catalog);

// The old broker's AMQP address, from its listeners and the host of its management URL.
Result<std::string> derive_amqp_url(const Survey& survey, const std::string& host, bool prefers_tls);

// Checks an address that the operator gave or that was derived, and adds the authority that TLS is to trust.
Result<std::string> complete_amqp_url(std::string url, const std::string& ca_file);

}  // namespace warren::server::migration
