// What the requests of a migration share. Each is a list of steps that wait for the old broker or for the catalog.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/migration/record.hpp"
#include "web/api/migration/old_broker.hpp"

namespace warren::web {

// It may complete before it returns.
using MigrationStep = std::function<void(Completion<>)>;

// One after another, until one fails.
void run_in_turn(Context& context, std::vector<MigrationStep> steps, Completion<> done);

// In batches that are small enough for one command each.
void submit_in_batches(Context& context, const server::Actor& actor, std::vector<server::Command> commands,
                       Completion<> done);

// An entry of the audit trail, which reads "the migration from URL was VERB by USER".
server::Command migration_event(const server::migration::Record& record, const server::Actor& actor,
                                const std::string& verb);

// Removes the shovels here, the users there, and then the record. Unless `insists`, it goes on if users remain, and
// gives a warning that names them. `broker` is an error if this node cannot even try to call it.
void dismantle_migration(Context& context, const Result<OldBroker>& broker, const server::migration::Record& record,
                         const server::Actor& actor, bool insists, Completion<std::vector<std::string>> done);

// Refuses a cluster that is not upgraded yet, and a preview of a request that would call the old broker for real.
Result<> check_may_migrate(Context& context);

Result<> check_migration(Context& context, const Request& request, Reply reply);
Result<> start_migration(Context& context, const Request& request, Reply reply);

}  // namespace warren::web
