// The routes of a migration from another broker: watching, stopping and ending one. start.cpp begins it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <memory>
#include <set>

#include "server/bridges/host/survey.hpp"
#include "server/catalog/metadata.hpp"
#include "server/migration/plan.hpp"
#include "server/migration/progress.hpp"
#include "server/node/node.hpp"
#include "web/api/migration/steps.hpp"
#include "web/api/routes.hpp"

namespace warren::web {
namespace {

namespace migration = server::migration;

// RabbitMQ's channels and quorum queues report every 5 s, and its management plugin gathers those reports every 5 s.
// Warren's figures are at most a second old.
Duration statistics_lag_of(const migration::Survey& survey) { return survey.product == "Warren" ? 1500ms : 11000ms; }

Result<migration::Record> migration_under_way(Context& context) {
  auto record = migration::Record::in(*context.node.metadata().read());
  if (!record) return Error{ErrorCode::PreconditionFailed, "No migration is under way."};
  return *std::move(record);
}

// The shovels are asked last, so that a message which left its queue meanwhile shows in their counts.
void look_at_progress(Context& context, const migration::Record& record, const Completion<migration::Progress>& done) {
  const auto broker = OldBroker::of(context, record);
  if (!broker) return done(broker.error());
  broker->survey(record, [&context, done](Result<migration::Survey> found) {
    if (!found) return done(found.error());
    const auto survey = std::make_shared<migration::Survey>(*std::move(found));
    const auto catalog = std::make_shared<const server::Catalog>(context.node.metadata().snapshot());
    std::set<NodeId> nodes;
    for (const auto& [key, placement] : catalog->bridges) nodes.insert(placement.node);
    const auto conclude = [survey, catalog, done](const server::bridges::Survey& by_node) {
      std::map<server::BridgeKey, server::bridges::Report> reports;
      for (const auto& [node, own] : by_node) reports.insert(own.begin(), own.end());
      done(migration::Progress::of(std::move(*survey), *catalog, reports));
    };
    server::bridges::survey(context.node.rpc(), nodes, context.executor, context.lifetime.guard(conclude));
  });
}

Result<> show_migration(Context& context, const Request& /*request*/, Reply reply) {
  const auto record = migration_under_way(context);
  if (!record) {
    reply.json({{"state", "none"}});
    return {};
  }
  look_at_progress(context, *record, [record = *record, reply](const Result<migration::Progress>& progress) {
    Json status = progress ? progress->to_json() : Json{{"state", "unknown"}, {"reason", progress.error().message}};
    status["source"] = {{"url", record.url}, {"amqp_urls", record.amqp_urls}};
    status["take_all"] = record.takes_all;
    reply.json(status);
  });
  return {};
}

Result<> stop_migration(Context& context, const Request& request, Reply reply) {
  const auto record = migration_under_way(context);
  WARREN_TRY(record);
  auto commands = migration::shovel_stops(context.node.metadata().snapshot());
  commands.push_back(migration_event(*record, request.caller.actor(), "stopped"));
  submit_in_batches(context, request.caller.actor(), std::move(commands), reply.when_done());
  return {};
}

Completion<std::vector<std::string>> answer_with_warnings(const Reply& reply, std::vector<std::string> known = {}) {
  return [reply, all = std::move(known)](const Result<std::vector<std::string>>& warnings) {
    if (!warnings) return reply.fail(warnings.error());
    Json list = all;
    for (const std::string& warning : *warnings) list.push_back(warning);
    reply.json({{"warnings", std::move(list)}});
  };
}

Result<> check_nothing_remains(const Result<migration::Progress>& progress, bool leaves_uncarried) {
  WARREN_TRY(progress);
  const std::vector<std::string> obstacles = progress->obstacles(leaves_uncarried);
  if (obstacles.empty()) return {};
  return Error{ErrorCode::PreconditionFailed,
               fmt::format("The old broker is still in use. {}.", fmt::join(obstacles, "; "))};
}

// It looks twice. The second look, after the statistics have caught up, shows all that was there at the first.
Result<> finish_migration(Context& context, const Request& request, Reply reply) {
  WARREN_TRY(check_may_migrate(context));
  const auto body = request.json();
  WARREN_TRY(body);
  const auto leaves = bool_field(*body, "leave_uncarried", false);
  WARREN_TRY(leaves);
  const auto found = migration_under_way(context);
  WARREN_TRY(found);

  const auto look_again = [&context, record = *found, leaves = *leaves, actor = request.caller.actor(),
                           reply](const migration::Progress& first) {
    look_at_progress(context, record, [=, &context](const Result<migration::Progress>& second) {
      if (const auto clear = check_nothing_remains(second, leaves); !clear) return reply.fail(clear.error());
      if (second->has_traffic_since(first)) {
        return reply.fail(
            {ErrorCode::PreconditionFailed,
             "Messages were published on the old broker in the last seconds. Try again when that has ended."});
      }
      const auto current = migration_under_way(context);
      if (!current || current->id != record.id) {
        return reply.fail({ErrorCode::Conflict, "The migration was finished or cancelled meanwhile."});
      }
      dismantle_migration(context, OldBroker::of(context, *current), *current, actor, true,
                          answer_with_warnings(reply, second->leftovers()));
    });
  };
  look_at_progress(
      context, *found, [&context, leaves = *leaves, look_again, reply](const Result<migration::Progress>& first) {
        if (const auto clear = check_nothing_remains(first, leaves); !clear) return reply.fail(clear.error());
        context.executor.start_timer(context.executor.now() + statistics_lag_of(first->survey),
                                     context.lifetime.guard([look_again, seen = *first] { look_again(seen); }));
      });
  return {};
}

Result<> cancel_migration(Context& context, const Request& request, Reply reply) {
  const auto record = migration_under_way(context);
  WARREN_TRY(record);
  dismantle_migration(context, OldBroker::of(context, *record), *record, request.caller.actor(), false,
                      answer_with_warnings(reply));
  return {};
}

constexpr std::string_view migration_example = R"({"url":"http://rabbit1:15672","user":"admin","password":"secret"})";

constexpr std::array migration_table = {
    Route{Method::Get, "/api/migration", Access::Administrator, show_migration,
          "Show each queue's progress, and who is still connected to the old broker"},
    Route{Method::Post, "/api/migration/check", Access::Administrator, check_migration,
          "Say what a migration from another broker would do, and change nothing", "", migration_example},
    Route{Method::Post, "/api/migration/start", Access::Administrator, start_migration,
          "Copy the old broker's definitions and carry its messages over; or go on with that", "", migration_example},
    Route{Method::Post, "/api/migration/stop", Access::Administrator, stop_migration,
          "Stop carrying messages, until the next start"},
    Route{Method::Post, "/api/migration/finish", Access::Administrator, finish_migration,
          "Remove what the migration made on both sides, unless messages or publishers remain", "",
          R"({"leave_uncarried":false})"},
    Route{Method::Delete, "/api/migration", Access::Administrator, cancel_migration,
          "Remove what the migration made on both sides, whatever remains"},
};

}  // namespace

Routes migration_routes() { return migration_table; }

}  // namespace warren::web
