#include "tests/unit/server_catalog/random_commands.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;
using test::table;

void check_same_behaviour(const CatalogFixture& steady, const CatalogFixture& reloaded) {
  REQUIRE(steady.rows == reloaded.rows);
  for (const char* name : {"a", "b", "c", "d"}) {
    REQUIRE(steady.reach(name, "1") == reloaded.reach(name, "1"));
    REQUIRE(steady.reach(name, "x", R"({"h": 1, "x-delay": 5})") ==
            reloaded.reach(name, "x", R"({"h": 1, "x-delay": 5})"));
  }
  REQUIRE(steady.metadata.read()->queues.size() == reloaded.metadata.read()->queues.size());
  const auto catalog = steady.metadata.read();
  for (const auto& [id, queue] : catalog->queues) {
    const QueuePtr other = reloaded.metadata.read()->queue(id);
    REQUIRE((other && other->settings == queue->settings && other->placement == queue->placement &&
             other->policy == queue->policy && !other->move == !queue->move));
  }
}

TEST_CASE("a node that restarts from its tables goes on exactly like one that never stopped") {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    RandomCommands commands(seed);
    CatalogFixture steady;
    CatalogFixture reloaded;
    for (std::size_t step = 1; step <= 300; ++step) {
      const Command command = commands.next(*steady.metadata.read());
      const CatalogFixture::StoredRows before = steady.rows;
      const bool rehearsed = static_cast<bool>(steady.metadata.dry_run(command));
      const std::string answer = steady.refusal(command);
      REQUIRE(reloaded.refusal(command) == answer);
      REQUIRE(rehearsed == (answer == "accepted"));
      if (!rehearsed) REQUIRE(steady.rows == before);
      if (step % 70 == 0) {
        steady.restart(steady.members[step % 3]);
        reloaded.restart(reloaded.members[step % 3]);
      }
      if (step % 10 != 0) continue;
      reloaded.reload();
      check_same_behaviour(steady, reloaded);
    }
  }
}

TEST_CASE_FIXTURE(CatalogFixture, "arguments come back from the tables byte for byte") {
  const FieldTable arguments = {{"z", {'s', std::int64_t{-2}}}, {"a\xff", {'x', std::string("\0\xfe", 2)}}};
  must(DeclareQueue{.vhost = "/", .name = "caf\xe9", .durable = true, .arguments = arguments});
  reload();
  CHECK(changes.everything);
  CHECK(queue("caf\xe9")->arguments == arguments);
}

TEST_CASE_FIXTURE(CatalogFixture, "a failed batch changes nothing, and names its step") {
  const StoredRows before = rows;
  const Batch batch{{{DeclareQueue{.vhost = "/", .name = "q"}},
                     {Bind{"/", {"amq.fanout", Resource::Queue, "q"}}},
                     {Bind{"/", {"absent", Resource::Queue, "q"}}, "the third"}}};
  CHECK(refusal(batch) == "the third: no exchange 'absent' in vhost '/'");
  CHECK(rows == before);
  CHECK(reach("amq.fanout", "").empty());
}

}  // namespace
}  // namespace warren::server
