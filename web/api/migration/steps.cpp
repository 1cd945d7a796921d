#include "web/api/migration/steps.hpp"

#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "server/catalog/metadata.hpp"
#include "server/migration/plan.hpp"
#include "server/node/node.hpp"
#include "web/url.hpp"

namespace warren::web {
namespace {

void run_from(Context& context, const std::shared_ptr<std::vector<MigrationStep>>& steps, std::size_t position,
              const Completion<>& done) {
  if (position == steps->size()) return done({});
  (*steps)[position](context.lifetime.guard([&context, steps, position, done](const Result<>& result) {
    result ? run_from(context, steps, position + 1, done) : done(result);
  }));
}

// The manager goes last, since it may be the one who asks.
void remove_migration_users(Context& context, const Result<OldBroker>& reachable,
                            const server::migration::Record& record, Completion<> done) {
  if (context.rehearsal) return done({});
  if (!reachable) return done(reachable.error());
  const OldBroker& broker = *reachable;
  std::vector<MigrationStep> steps;
  const auto remove = [&](const server::migration::Login& login) {
    steps.emplace_back([broker, path = "users/" + percent_encode(login.user)](const Completion<>& next) {
      broker.call("DELETE", path, {}, [next](const Result<Json>& gone) { next(gone ? Result<>() : gone.error()); });
    });
  };
  for (const std::string& vhost : record.vhosts) remove(record.reader(vhost));
  remove(record.manager());
  run_in_turn(context, std::move(steps), std::move(done));
}

}  // namespace

void run_in_turn(Context& context, std::vector<MigrationStep> steps, Completion<> done) {
  run_from(context, std::make_shared<std::vector<MigrationStep>>(std::move(steps)), 0, done);
}

void submit_in_batches(Context& context, const server::Actor& actor, std::vector<server::Command> commands,
                       Completion<> done) {
  std::vector<server::Batch> batches;
  for (server::Command& command : commands) {
    if (batches.empty() || batches.back().steps.size() == server::steps_per_part) batches.emplace_back();
    batches.back().steps.push_back({std::move(command), "the migration"});
  }
  std::vector<MigrationStep> steps;
  steps.reserve(batches.size());
  for (server::Batch& batch : batches) {
    steps.emplace_back([&context, actor, batch = std::move(batch)](const Completion<>& next) {
      context.node.metadata().submit(
          batch, {.actor = actor, .reason = "in a migration"}, context.executor,
          [next](const Result<server::Outcome>& outcome) { next(outcome ? Result<>() : outcome.error()); });
    });
  }
  run_in_turn(context, std::move(steps), std::move(done));
}

server::Command migration_event(const server::migration::Record& record, const server::Actor& actor,
                                const std::string& verb) {
  return server::RecordEvent{.kind = server::EventKind::Operation,
                             .action = "migration_" + verb,
                             .text = fmt::format("the migration from {} was {} by {}", record.url, verb, actor.user),
                             .author = actor.user};
}

void dismantle_migration(Context& context, const Result<OldBroker>& broker, const server::migration::Record& record,
                         const server::Actor& actor, bool insists, Completion<std::vector<std::string>> done) {
  namespace migration = server::migration;
  const auto warnings = std::make_shared<std::vector<std::string>>();
  const auto remove_shovels = [&context, actor](const Completion<>& next) {
    submit_in_batches(context, actor, migration::shovel_removals(context.node.metadata().snapshot()), next);
  };
  const auto remove_users = [&context, broker, record, insists, warnings](const Completion<>& next) {
    remove_migration_users(context, broker, record, [=](const Result<>& removed) {
      if (removed || insists) return next(removed);
      warnings->push_back(fmt::format("{} Delete the users there whose names begin with '{}'.", removed.error().message,
                                      record.manager().user));
      next({});
    });
  };
  const auto remove_record = [&context, actor, record, insists](const Completion<>& next) {
    submit_in_batches(context, actor,
                      {server::SetGlobalParameter{std::string(migration::ledger_parameter)},
                       server::SetGlobalParameter{std::string(migration::record_parameter)},
                       migration_event(record, actor, insists ? "finished" : "cancelled")},
                      next);
  };
  run_in_turn(
      context, {remove_shovels, remove_users, remove_record},
      [warnings, done = std::move(done)](const Result<>& result) { result ? done(*warnings) : done(result.error()); });
}

Result<> check_may_migrate(Context& context) {
  if (context.rehearsal)
    return Error{ErrorCode::Invalid,
                 "This step of a migration has no preview. Its check and its status change nothing."};
  return context.node.consensus().view()->require(feature::bridges, "a migration");
}

}  // namespace warren::web
