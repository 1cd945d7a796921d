#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

constexpr ImportId shop{7};

struct StagedShop : test::CatalogFixture {
  StagedShop() {
    must(StageImport{shop, 0, {{{policy("short", "^orders", R"({"max-length": 5})")}, {durable("payments")}}}});
    must(StageImport{
        shop,
        1,
        {{{durable("orders"), "orders"}, {Bind{"/", {"amq.fanout", Resource::Queue, "payments"}}, "a binding"}}}});
  }
  static DeclareQueue durable(const std::string& name) { return {.vhost = "/", .name = name, .durable = true}; }
  // As the supervisor submits it. A client's request would wait for the other parts too.
  void apply_first_part() {
    metadata.submit(ContinueImport{}, executor, [](const Result<Outcome>& outcome) { CHECK(outcome); });
    time.run_for(1s);
    REQUIRE(queue("payments"));
    REQUIRE_FALSE(queue("orders"));
  }
  void complete() {
    while (metadata.read()->next_import_part()) must(ContinueImport{});
    CHECK(metadata.read()->imports.empty());
  }
};

TEST_CASE_FIXTURE(StagedShop, "a committed import is completed although its node and the catalog restart") {
  must(DecideImport{shop, 2});
  apply_first_part();
  restart(members.front());
  reload();
  complete();
  CHECK(queue("orders")->settings->max_length == 5);
  CHECK(reach("amq.fanout", "") == Names{"payments"});
}

TEST_CASE_FIXTURE(test::CatalogFixture,
                  "where every queue must be matched with many policies, steps take fewer queues") {
  constexpr std::size_t count = 600;
  Batch policies;
  Batch queues;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = "q" + std::to_string(i);
    policies.steps.push_back({policy(name, name + "$", R"({"max-length": 5})")});
    queues.steps.push_back({StagedShop::durable(name)});
  }
  const auto governed = [&](std::string_view by) {
    const CatalogGuard catalog = metadata.read();
    std::size_t found = 0;
    for (const auto& [id, queue] : catalog->queues) found += queue->policy == (by.empty() ? queue->name : by) ? 1 : 0;
    return found;
  };
  const auto take_steps = [&](std::string_view by) {
    while (const auto step = metadata.snapshot().next_step()) {
      const std::size_t before = governed(by);
      writes_of_step(*step);
      CHECK(governed(by) < before + count * 2 / 3);
      reload();
    }
    CHECK(governed(by) == count);
  };

  must(StageImport{shop, 0, policies});
  must(StageImport{shop, 1, queues});
  must(DecideImport{shop, 2});
  take_steps({});

  writes_of_step(policy("all", "", R"({"max-length": 9})", 1));
  CHECK(governed("all") == 0);
  take_steps("all");
}

TEST_CASE_FIXTURE(StagedShop, "an import that is not committed changes nothing") {
  SUBCASE("its node restarts") { restart(members.front()); }
  SUBCASE("a part is missing") { CHECK(refusal(DecideImport{shop, 3}).ends_with("nothing was changed")); }
  SUBCASE("a client has declared one of its queues differently") {
    must(DeclareQueue{.vhost = "/", .name = "orders"});
    CHECK(refusal(DecideImport{shop, 2}).starts_with("orders: inequivalent arg 'durable'"));
  }
  reload();
  complete();
  CHECK_FALSE(queue("payments"));
}

TEST_CASE_FIXTURE(StagedShop, "after the commit, a client can declare the import's queues only as the import does") {
  must(DecideImport{shop, 2});
  CHECK(refusal(DeclareQueue{.vhost = "/", .name = "orders"}) ==
        "an import that is under way declares queue 'orders' in vhost '/' differently");
  must(durable("orders"));
  complete();
  CHECK(queue("orders")->policy == "short");
}

TEST_CASE_FIXTURE(StagedShop, "a step whose queue a client has deleted is skipped, and the history says so") {
  must(DecideImport{shop, 2});
  apply_first_part();
  must(DeleteQueue{queue("payments")->id});
  complete();
  CHECK(queue("orders"));
  CHECK(metadata.read()->history.newest_first().front()->text ==
        "an import skipped a binding: no queue 'payments' in vhost '/'");
}

}  // namespace
}  // namespace warren::server
