#include "base/random.hpp"

#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;
using test::table;

class RandomCommands {
 public:
  explicit RandomCommands(std::uint64_t seed) : random_(seed) {}

  Command next(const Catalog& catalog) {
    const std::string vhost = pick({"/", "/", "/", "other"});
    const QueuePtr queue = catalog.queue(vhost, name());
    switch (random_.below(20)) {
      case 0:
        return random_.one_in(4) ? Command(DeleteVhost{"other"}) : PutVhost{.name = vhost, .creator = name()};
      case 1:
        return random_.one_in(3) ? Command(DeleteUser{name()}) : PutUser{name(), Password{name(), "none"}};
      case 2:
        return random_.one_in(2) ? Command(PutPermission{vhost, name(), name(), "", ".*"})
                                 : PutTopicPermission{vhost, name(), name(), "{vhost}", ""};
      case 3:
        return random_.one_in(2) ? Command(SetLimit{LimitScope::Vhost, vhost, "max-queues", 8})
                                 : SetParameter{vhost, "shovel", name(), "{}"};
      case 4:
      case 5:
        return PutPolicy{
            .vhost = vhost,
            .name = name(),
            .pattern = name(),
            .priority = static_cast<std::int64_t>(random_.below(2)),
            .definition = table(pick({R"({"ha-mode": "all"})", R"({"alternate-exchange": "a", "max-length": 1})",
                                      R"({"shards-per-node": 1})", R"({"shards-per-node": 1, "routing-key": "2"})"}))};
      case 6:
        return DeletePolicy{PolicyKind::Regular, vhost, name()};
      case 7:
      case 8:
        return DeclareExchange{vhost,
                               name(),
                               std::string(name_of(exchange_types.at(random_.below(exchange_types.size())))),
                               random_.one_in(2),
                               random_.one_in(2),
                               false,
                               table(R"({"x-delayed-type": "topic"})")};
      case 9:
        return DeleteExchange{vhost, name()};
      case 10:
      case 11:
        return DeclareQueue{.vhost = vhost, .name = name(), .durable = random_.one_in(2)};
      case 12:
        return DeleteQueue{QueueId(random_.below(catalog.last_queue.value() + 1))};
      case 13:
        return Unbind{vhost, binding()};
      case 14:
        return queue && queue->move ? Command(CancelMove{queue->move->id})
                                    : StartMove{{.vhost = vhost, .queue_name = name(), .target_name = name()}};
      case 15:
        return Batch{{{next(catalog)}, {next(catalog)}, {next(catalog)}}};
      default:
        return Bind{vhost, binding()};
    }
  }

 private:
  const char* pick(const std::vector<const char*>& choices) { return choices[random_.below(choices.size())]; }
  std::string name() { return pick({"a", "b", "c", "d"}); }
  Binding binding() {
    return {name(), random_.one_in(3) ? Resource::Exchange : Resource::Queue, name(), pick({"1", "#"}),
            table(pick({"{}", R"({"h": 1})"}))};
  }

  Random random_;
};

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
