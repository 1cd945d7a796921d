// What a status shows, and what keeps a migration from finishing.
#include "tests/unit/server_migration/migration_fixture.hpp"

namespace warren::server::migration {
namespace {

TEST_CASE_FIXTURE(MigrationFixture, "a queue's state follows its shovel, its length and its other consumers") {
  old_queue("q", R"({"messages": 2})");
  start();
  CHECK(state_of("q") == "starting");
  shovel_of("q");
  old_consumer("q", record.reader("/").user);
  CHECK(state_of("q") == "moving");
  answers["queues"][0]["messages"] = 0;
  CHECK(state_of("q") == "empty");
  old_consumer("q", "shop");
  CHECK(state_of("q") == "waiting");
  shovel_of("q").blocked = "full";
  CHECK(state_of("q") == "blocked");
  shovel_of("q").state = bridges::BridgeState::Failed;
  CHECK(state_of("q") == "failed");
}

TEST_CASE_FIXTURE(MigrationFixture, "a length that is unknown or out of date is not taken for zero") {
  old_queue("q");
  start();
  CHECK(progress().obstacles(false).empty());
  SUBCASE("the queue is down") { answers["queues"][0]["state"] = "down"; }
  SUBCASE("no length is given") { answers["queues"][0].erase("messages"); }
  SUBCASE("it has no leader, so only the statistics list it") {
    answers["statistics of queues"] = Json::parse(R"([{"vhost": "/", "name": "q", "type": "quorum"}])");
    answers["queues"].clear();
    CHECK(progress().to_json()["uncounted_queues"] == 1);
    CHECK(start() == 0);
  }
  SUBCASE("the shovel still holds messages") { shovel_of("q").pending = 1; }
  CHECK(progress().obstacles(true).size() == 1);
}

TEST_CASE_FIXTURE(MigrationFixture, "only what cannot be carried may be left behind, and the finish names it") {
  old_queue("auto-delete", R"({"auto_delete": true, "messages": 1})");
  answers["exchanges"] = Json::parse(R"([{"vhost": "/", "name": "later", "type": "x-delayed-message"}])");
  start();
  CHECK(progress().obstacles(false).size() == 2);
  CHECK(progress().obstacles(true).empty());
  CHECK(progress().leftovers().size() == 2);

  old_queue("made-since");
  CHECK(mentions(progress().leftovers(), "'made-since'"));
  answers["queues"][1]["messages"] = 1;
  CHECK(mentions(progress().obstacles(true), "'made-since'"));
}

TEST_CASE_FIXTURE(MigrationFixture, "a queue that has gone from Warren is not shown as carried") {
  old_queue("q");
  start();
  shovel_of("q");
  must(DeleteQueue{queue("q")->id});
  CHECK(state_of("q") == "failed");
  CHECK(mentions(progress().leftovers(), "Warren has no queue of its name"));
}

TEST_CASE_FIXTURE(MigrationFixture, "any client that may be a publisher keeps a migration from finishing") {
  old_client(record.reader("/").user, 0, 0);
  old_client("worker", 1, 0);
  CHECK(progress().obstacles(false).empty());
  CHECK(mentions(progress().leftovers(), "'worker'"));
  SUBCASE("it has published") { old_client("shop", 1, 1); }
  SUBCASE("it consumes nothing") { old_client("shop", 0, 0); }
  SUBCASE("its protocol has no counts") { old_client("shop", 1, 0, "AMQP 1.0"); }
  SUBCASE("the broker keeps no counts") { answers["overview"]["rates_mode"] = "none"; }
  CHECK(progress().obstacles(true).size() == 1);
}

TEST_CASE_FIXTURE(MigrationFixture, "a publisher that came and went between two looks is noticed") {
  old_queue("q");
  start();
  shovel_of("q").forwarded = 5;
  const Progress first = progress();
  CHECK_FALSE(progress().has_traffic_since(first));
  SUBCASE("by the shovel") { shovel_of("q").forwarded = 6; }
  SUBCASE("by a shovel that has restarted") { shovel_of("q").forwarded = 1; }
  SUBCASE("by the old broker") { answers["overview"]["message_stats"]["publish"] = 1; }
  CHECK(progress().has_traffic_since(first));
}

TEST_CASE("answers of any shape are read without harm") {
  for (const char* odd : {"null", "7", R"("text")", "[null, 7, [], {\"name\": [], \"messages\": -1}]"}) {
    Json answers;
    for (const Question& question : Survey::questions()) answers[question.name] = Json::parse(odd);
    for (const auto& [name, queue] : Survey::read(answers, nullptr).queues) CHECK_FALSE(queue.messages);
  }
}

}  // namespace
}  // namespace warren::server::migration
