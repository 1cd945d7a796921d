#include "server/definitions/preview.hpp"

#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;

using Sentences = std::vector<std::string>;

PolicyPreview preview(const CatalogFixture& cluster, const PutPolicy& policy) {
  return *preview_policy(*cluster.metadata.read(), *cluster.view(), policy,
                         [](QueueId) { return QueueContent{10, 900, 1000}; });
}

TEST_CASE_FIXTURE(CatalogFixture, "a preview tells where new mirrors go and what they must copy") {
  declare("orders.eu");
  declare("orders.us");
  declare("scratch");
  const PolicyPreview result = preview(*this, policy("ha", "^orders", R"({"ha-mode": "exactly", "ha-params": 2})"));
  REQUIRE(result.queues.size() == 2);
  CHECK(result.queues[0].mirrors_gained == Sentences{"n2"});
  CHECK(result.queues[1].mirrors_gained == Sentences{"n3"});
  CHECK(result.bytes_to_copy == 2000);
  CHECK(result.warnings == Sentences{});
}

TEST_CASE_FIXTURE(CatalogFixture, "a preview warns that a new policy would take the mirrors away") {
  must(policy("ha", "", R"({"ha-mode": "all"})"));
  must(policy("special", "^c$", R"({"max-length": 99})", 9));
  for (const char* name : {"a", "b", "c"}) declare(name);
  const PolicyPreview result = preview(*this, policy("short", "", R"({"max-length": 5})", 1));
  CHECK(result.queues[0].mirrors_lost == Sentences{"n2", "n3"});
  CHECK(result.queues[2].shadowed_by == "special");
  CHECK(result.warnings ==
        Sentences{
            "For queue 'a' and 1 more, only one copy will be left.",
            "For queue 'a' and 1 more, the oldest messages are over the new length limit and will be dropped or "
            "dead-lettered at once.",
            "For queue 'c', this is shadowed by policy 'special' (its priority is 9) and will do nothing.",
            "For queue 'a' and 1 more, this shadows policy 'ha' (its priority is 0), none of whose keys will apply."});
}

TEST_CASE_FIXTURE(CatalogFixture, "a preview names nodes that do not exist, and queues that an edit lets go") {
  must(policy("ha", "^old$", R"({"ha-mode": "all"})"));
  declare("old");
  declare("new");
  const PolicyPreview result =
      preview(*this, policy("ha", "^new$", R"({"ha-mode": "nodes", "ha-params": ["rabbit@n2", "n9"]})"));
  CHECK(result.unknown_nodes == Sentences{"n9"});
  CHECK(result.queues[0].mirrors_gained == Sentences{"n2"});
  CHECK(result.queues[0].mirrors_lost == Sentences{"n1"});
  CHECK(result.queues[1].policy_after.empty());
  CHECK(result.queues[1].copies_after == 1);
}

}  // namespace
}  // namespace warren::server
