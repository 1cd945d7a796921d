// Changes that are too large for one command.
#include "tests/unit/server_catalog/catalog_fixture.hpp"
#include "tests/unit/server_catalog/random_commands.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;

struct LargeVhost : CatalogFixture {
  static constexpr std::uint32_t step_size = 10;
  static constexpr int queues = 95;

  LargeVhost() : CatalogFixture(highest_level, step_size) {
    for (int i = 0; i < queues; ++i) {
      declare("q" + std::to_string(i));
      bind("amq.fanout", "q" + std::to_string(i));
    }
    metadata.subscribe([this](const Changes& latest) {
      most_at_once = std::max(most_at_once, latest.queues.size() + latest.deleted_queues.size());
    });
  }

  // The command is applied at once, and each further step only when time runs.
  void begin(Command command) {
    metadata.submit(std::move(command), {}, executor, [](const Result<Outcome>&) {});
  }

  auto with_max_length(std::uint64_t length) const {
    const auto has_it = [length](const auto& entry) { return entry.second->settings->max_length == length; };
    return std::ranges::count_if(metadata.read()->queues, has_it);
  }

  std::size_t most_at_once = 0;
};

TEST_CASE_FIXTURE(LargeVhost, "a policy reaches a large vhost in bounded steps, and is answered after the last") {
  must(policy("short", "^q", R"({"max-length": 5})"));

  CHECK(with_max_length(5) == queues);
  CHECK(most_at_once == step_size);
  CHECK(metadata.read()->unfinished.empty());
}

TEST_CASE_FIXTURE(LargeVhost, "a large vhost is deleted in bounded steps, and is not made again meanwhile") {
  begin(DeleteVhost{"/"});
  CHECK(refusal(PutVhost{.name = "/"}) == "vhost '/' is still being deleted");
  CHECK(metadata.read()->is_being_deleted("/"));
  time.run_for(1s);

  CHECK(metadata.read()->vhosts.empty());
  CHECK(metadata.read()->queues.empty());
  CHECK(most_at_once == step_size);
}

TEST_CASE_FIXTURE(LargeVhost, "so is a vhost that has nothing but very many permissions") {
  must(PutVhost{.name = "shared"});
  for (int i = 0; i < 35; ++i) {
    const std::string user = "u" + std::to_string(i);
    must(PutUser{user});
    if (i % 5 != 0) must(PutPermission{"shared", user, ".*", ".*", ".*"});
    if (i % 5 <= 1) must(PutTopicPermission{"shared", user, "amq.topic", ".*", ".*"});
  }
  std::vector<std::size_t> revoked;
  metadata.subscribe([&](const Changes& latest) { revoked.push_back(latest.restricted_users.size()); });

  must(DeleteVhost{"shared"});

  CHECK(std::ranges::max(revoked) == step_size);
  reload();
  CHECK_FALSE(metadata.read()->vhost("shared"));
}

TEST_CASE_FIXTURE(LargeVhost, "a copy of the catalog shares its users with the original, until they change") {
  must(PutUser{"kept"});
  const Catalog copy = metadata.snapshot();
  CHECK(copy.user("kept") == metadata.read()->user("kept"));

  must(DeleteUser{"kept"});

  CHECK(copy.user("kept")->name == "kept");
}

TEST_CASE_FIXTURE(LargeVhost, "a restart half way gives no queue the settings of a policy that will not govern it") {
  must(policy("limit", "^q", R"({"max-length": 500})"));
  must(policy("fallback", "^q", R"({"max-length": 900})", -1));

  begin(policy("limit", "^q1$", R"({"max-length": 1})"));
  REQUIRE(with_max_length(500) == queues);
  reload();

  CHECK(with_max_length(1) == 1);
  CHECK(with_max_length(900) == queues - 1);
}

TEST_CASE_FIXTURE(LargeVhost, "a connection's many exclusive queues go in bounded steps, and leave no events") {
  const ConnectionRef owner{members[0].id, members[0].boot, ConnectionId(1)};
  const ConnectionRef other{members[0].id, members[0].boot, ConnectionId(2)};
  for (int i = 0; i < queues; ++i)
    must(DeclareQueue{.vhost = "/", .name = "own" + std::to_string(i), .exclusive = true, .connection = owner});
  must(DeclareQueue{.vhost = "/", .name = "kept", .exclusive = true, .connection = other});
  const std::uint64_t last_event = metadata.read()->last_event;

  bool answered = false;
  metadata.submit(DeleteOwnedQueues{owner}, executor,
                  [&](const Result<Outcome>& outcome) { answered = static_cast<bool>(outcome); });
  time.run_for(1s);

  CHECK(answered);
  CHECK(metadata.read()->owned.size() == 1);
  CHECK(queue("kept"));
  CHECK(most_at_once == step_size);
  CHECK(metadata.read()->last_event == last_event);
}

TEST_CASE("changes that are taken in steps end as they would in one piece") {
  const auto policies_in = [](const CatalogFixture& fixture) {
    std::map<std::string, std::pair<std::string, QueueSettings>> found;
    const CatalogGuard catalog = fixture.metadata.read();
    for (const auto& [id, queue] : catalog->queues)
      found[queue->vhost + queue->name] = {queue->policy, *queue->settings};
    for (const auto& [vhost_name, vhost] : catalog->vhosts) {
      for (const auto& [name, exchange] : vhost.exchanges) found[vhost_name + " " + name].first = exchange.policy;
    }
    return found;
  };
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    CAPTURE(seed);
    RandomCommands commands(seed);
    CatalogFixture whole;
    CatalogFixture stepwise(highest_level, 2);
    for (int step = 0; step < 300; ++step) {
      const Command command = commands.next(*whole.metadata.read());
      REQUIRE(stepwise.refusal(command) == whole.refusal(command));
      // A change in steps visits every exchange, so it brings back a deleted shard sooner than the cluster would.
      for (CatalogFixture* each : {&whole, &stepwise}) each->must(MakeShards{});
      REQUIRE((policies_in(stepwise) == policies_in(whole)));
    }
  }
}

}  // namespace
}  // namespace warren::server
