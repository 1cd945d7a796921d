// A queue or an exchange with many bindings is gone at once, and its bindings are swept up in steps.
#include <fmt/format.h>

#include "tests/unit/server_catalog/catalog_fixture.hpp"
#include "tests/unit/server_catalog/random_commands.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;

struct ManyBindings : CatalogFixture {
  static constexpr std::uint32_t step_size = 10;
  static constexpr std::size_t keys = 45;

  explicit ManyBindings(FeatureLevel initial_level = highest_level) : CatalogFixture(initial_level, step_size) {
    must(hub);
    declare("sink");
    declare("other");
    bind("hub", "other", "1");
    for (std::size_t key = 1; key <= keys; ++key) bind("hub", "sink", std::to_string(key));
    writes = 0;
  }

  std::size_t held() const { return metadata.read()->vhost("/")->bindings.size(); }
  std::size_t shown() const { return metadata.read()->vhost("/")->bindings.all().size(); }

  const DeclareExchange hub{"/", "hub", "direct", true};
};

TEST_CASE_FIXTURE(ManyBindings, "a deleted queue's bindings route nothing, across a restart, and go in steps") {
  must(DeleteQueue{queue("sink")->id});
  CHECK(writes < step_size);
  for (const bool restarted : {false, true}) {
    if (restarted) reload();
    CHECK(shown() == 1);
    CHECK(reach("hub", "1") == Names{"other"});
    CHECK(reach("hub", "2").empty());
  }

  for (std::size_t left = keys; left > 0; left -= std::min<std::size_t>(left, step_size)) {
    CHECK(held() == left + 1);
    must(SweepBindings{});
  }
  CHECK(held() == 1);
  CHECK(metadata.read()->vhosts_to_sweep.empty());
}

TEST_CASE_FIXTURE(ManyBindings, "what is declared again has none of the old bindings") {
  const auto batched = [](Command command) { return Batch{{{std::move(command)}}}; };
  SUBCASE("a queue") {
    must(DeleteQueue{queue("sink")->id});
    declare("sink");
  }
  SUBCASE("an exchange") {
    must(DeleteExchange{"/", "hub"});
    must(hub);
  }
  SUBCASE("in a batch, after a restart") {
    must(DeleteExchange{"/", "hub"});
    reload();
    must(batched(hub));
  }
  SUBCASE("in the batch that deletes it") { must(Batch{{{DeleteExchange{"/", "hub"}}, {hub}}}); }
  CHECK(reach("hub", "2").empty());
  bind("hub", "sink", "2");
  CHECK(reach("hub", "2") == Names{"sink"});
  CHECK(held() == shown());
}

TEST_CASE_FIXTURE(ManyBindings, "the exchanges that led to a deleted queue know it at once") {
  must(DeclareExchange{"/", "fleeting", "direct", true, true});
  must(DeclareExchange{"/", "spread", "x-consistent-hash", true});
  must(DeclareExchange{"/", "guarded", "direct", true, false, false, table(R"({"alternate-exchange": "amq.fanout"})")});
  for (const char* source : {"fleeting", "spread", "guarded"}) bind(source, "sink", "100");
  for (const char* source : {"spread", "amq.fanout"}) bind(source, "other", "1");

  must(DeleteQueue{queue("sink")->id});

  CHECK_FALSE(has_exchange("fleeting"));
  CHECK(reach("guarded", "100") == Names{"other"});
  for (const char* key : {"a", "b", "c"}) CHECK(reach("spread", key) == Names{"other"});
}

TEST_CASE_FIXTURE(ManyBindings, "a declare sweeps only the leftovers of its own name, and an import does so in steps") {
  for (std::size_t key = 1; key <= keys; ++key) bind("amq.direct", "other", std::to_string(key));
  must(DeleteQueue{queue("other")->id});
  must(DeleteQueue{queue("sink")->id});
  SUBCASE("a client") { declare("sink"); }
  SUBCASE("an import") {
    must(StageImport{ImportId(1), 0, {{{DeclareQueue{.vhost = "/", .name = "sink"}}}}});
    must(DecideImport{ImportId(1), 1});
    while (!queue("sink")) CHECK(writes_of_step(ContinueImport{}) < 2 * step_size);
  }
  CHECK(held() == keys + 1);
}

TEST_CASE_FIXTURE(ManyBindings, "a hash exchange sends no key to a deleted queue, and none moves when that is swept") {
  for (const char* type : {"x-consistent-hash", "x-modulus-hash"}) {
    must(DeclareExchange{"/", type, type, true});
    for (const char* name : {"left", "right"}) {
      declare(name);
      bind(type, name, "1");
    }
    for (std::size_t key = 1; key <= keys; ++key) bind(type, "sink", std::to_string(key));
  }
  const auto routes = [&] {
    std::vector<Names> reached;
    for (const char* exchange : {"x-consistent-hash", "x-modulus-hash"}) {
      for (int key = 0; key < 20; ++key) reached.push_back(reach(exchange, std::to_string(key)));
    }
    return reached;
  };

  CHECK(writes_of_step(DeleteQueue{queue("sink")->id}) < step_size);
  const std::vector<Names> before = routes();
  CHECK(std::ranges::count(before, 1U, &Names::size) == std::ssize(before));
  while (metadata.read()->next_step()) {
    writes_of_step(SweepBindings{});
    CHECK(routes() == before);
  }
}

TEST_CASE_FIXTURE(ManyBindings, "a deletion that takes very many auto-delete exchanges with it goes in steps") {
  constexpr int count = 200;
  const auto name = [](int number) { return fmt::format("fleeting{}", number); };
  const auto exchanges = [&] { return metadata.read()->vhost("/")->exchanges.size(); };
  const std::size_t lasting = exchanges();
  for (int i = 0; i < count; ++i) must(DeclareExchange{"/", name(i), "fanout", true, true});
  SUBCASE("side by side") {
    for (int i = 0; i < count; ++i) bind(name(i), "sink");
  }
  SUBCASE("in a chain") {
    bind(name(0), "sink");
    for (int i = 1; i < count; ++i) must(Bind{"/", {name(i), Resource::Exchange, name(i - 1)}});
  }

  CHECK(writes_of_step(DeleteQueue{queue("sink")->id}) < 10 * step_size);
  CHECK(exchanges() > lasting + count / 2);
  while (metadata.read()->next_step()) {
    reload();
    CHECK(writes_of_step(SweepBindings{}) < 10 * step_size);
  }
  CHECK(exchanges() == lasting);
}

TEST_CASE_FIXTURE(ManyBindings, "a deletion is answered only when its auto-delete exchanges are gone") {
  for (std::size_t i = 0; i < keys; ++i) {
    must(DeclareExchange{"/", fmt::format("fleeting{:02}", i), "fanout", true, true});
    bind(fmt::format("fleeting{:02}", i), "sink");
  }
  must(DeleteQueue{queue("sink")->id});
  CHECK_FALSE(has_exchange(fmt::format("fleeting{}", keys - 1)));
  CHECK(answered == cluster::AnswerWhen::AppliedEverywhere);
}

TEST_CASE("at level 1 the bindings go in one piece") {
  ManyBindings fixture(level_1);
  fixture.must(DeleteExchange{"/", "hub"});
  CHECK(fixture.held() == 0);
}

// All that a client could find out about bindings.
auto topology_of(const CatalogFixture& fixture) {
  std::vector<std::string> facts;
  for (const char* exchange : {"a", "b", "c", "d"}) {
    for (const std::string& queue : fixture.reach(exchange, "1", R"({"h": 1})")) facts.push_back(exchange + queue);
  }
  const CatalogGuard catalog = fixture.metadata.read();
  for (const auto& [vhost_name, vhost] : catalog->vhosts) {
    for (const auto& [name, exchange] : vhost.exchanges)
      facts.push_back(fmt::format("{} {} {}", vhost_name, name, vhost.bindings.has_source(name)));
    for (const Binding* each : vhost.bindings.all())
      facts.push_back(fmt::format("{} {} {} {}", vhost_name, each->source, each->destination, each->routing_key));
  }
  return facts;
}

TEST_CASE("leftovers make no difference that a client could see, however far they are swept") {
  int steps_with_leftovers = 0;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    RandomCommands commands(seed);
    Random random(seed);
    CatalogFixture whole;
    CatalogFixture stepwise(highest_level, 1);
    for (int step = 0; step < 400; ++step) {
      CAPTURE(step);
      const Command command = commands.next(*whole.metadata.read());
      REQUIRE(stepwise.refusal(command) == whole.refusal(command));
      for (CatalogFixture* each : {&whole, &stepwise}) each->must(MakeShards{});
      if (!stepwise.metadata.read()->vhosts_to_sweep.empty()) ++steps_with_leftovers;
      if (random.one_in(10)) stepwise.must(SweepBindings{});
      if (random.one_in(20)) stepwise.reload();
      REQUIRE(topology_of(stepwise) == topology_of(whole));
    }
  }
  CHECK(steps_with_leftovers > 50);
}

}  // namespace
}  // namespace warren::server
