// A catalog, and an old broker whose answers a test writes as RabbitMQ's management API would give them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "server/migration/plan.hpp"
#include "server/migration/progress.hpp"
#include "server/migration/report.hpp"
#include "tests/unit/server_definitions/import_fixture.hpp"

namespace warren::server::migration {

inline bool mentions(const Json& sentences, std::string_view words) {
  return sentences.dump().find(words) != std::string::npos;
}

class MigrationFixture : public ImportFixture {
 public:
  // `fields` replace those of an empty, durable classic queue.
  void old_queue(const std::string& name, const char* fields = "{}") {
    Json queue = {{"vhost", "/"}, {"name", name}, {"type", "classic"}, {"durable", true}, {"messages", 0}};
    queue.update(Json::parse(fields));
    queue.emplace("messages_ready", queue["messages"]);
    answers["queues"].push_back(queue);
    definitions["queues"].push_back(queue);
  }
  void old_consumer(const std::string& queue, const std::string& user) {
    answers["consumers"].push_back(
        {{"queue", {{"vhost", "/"}, {"name", queue}}}, {"channel_details", {{"user", user}}}});
  }
  void old_client(const std::string& user, int consumers, int published, const char* protocol = "AMQP 0-9-1") {
    const std::string name = "from " + user;
    answers["connections"].push_back({{"name", name}, {"user", user}, {"protocol", protocol}});
    answers["channels"].push_back({{"connection_details", {{"name", name}}},
                                   {"consumer_count", consumers},
                                   {"message_stats", {{"publish", published}}}});
  }

  Survey survey() const { return Survey::read(answers, &record); }
  Plan plan() const { return Plan::of(survey(), metadata.snapshot()); }
  Progress progress() const { return Progress::of(survey(), metadata.snapshot(), reports); }
  Selection selection() const { return select_definitions(definitions, metadata.snapshot()); }

  // Returns how many commands the shovels took.
  std::size_t start() {
    const Selection chosen = selection();
    REQUIRE(static_cast<bool>(load(chosen.file)));
    must(SetGlobalParameter{std::string(ledger_parameter), chosen.ledger});
    return run_all(shovel_changes(plan(), record, metadata.snapshot()));
  }
  std::size_t run_all(const std::vector<Command>& commands) {
    for (const Command& command : commands) must(command);
    return commands.size();
  }
  bridges::Report& shovel_of(const std::string& queue) {
    bridges::Report& report = reports[{"/", BridgeKind::Shovel, shovel_name(queue)}];
    report.state = bridges::BridgeState::Running;
    return report;
  }
  std::string state_of(const std::string& queue) const { return progress().queues.at({"/", queue}).state; }

  Record record{.id = "1", .secret = "s", .url = "http://old:15672", .amqp_urls = {"amqp://old:5672"}};
  Json answers = {{"channels", Json::array()}};
  Json definitions = {{"rabbit_version", "3.10.8"}};
  std::map<BridgeKey, bridges::Report> reports;
};

}  // namespace warren::server::migration
