#include <algorithm>
#include <map>

#include "server/preview/rehearsal.hpp"
#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

using Sentences = std::vector<std::string>;
using Precision = MessageCount::Precision;

// Every queue holds ten ready messages of 90 bytes, unless a test says otherwise.
struct PreviewFixture : test::CatalogFixture {
  struct RealConsensus final : cluster::Consensus {
    cluster::ClusterViewPtr seen;
    void submit(std::string, cluster::AnswerWhen, Completion<std::string>) override { FAIL("a preview acted"); }
    cluster::ClusterViewPtr view() const override { return seen; }
    bool serving(TimePoint) const override { return true; }
    void set_draining(NodeId, bool, Completion<>) override { FAIL("a preview acted"); }
    void remove_member(NodeId, cluster::OnLoss, Completion<>) override { FAIL("a preview acted"); }
    void report_store_trouble(bool) override {}
    void report_generation(std::uint64_t) override {}
    void prepare_to_stop(Completion<>) override {}
  };

  Preview rehearse(const std::function<void(Rehearsal&)>& act, std::optional<PolicyName> examined = {}) {
    cluster::ClusterView current = *view();
    current.service = cluster::Service::Serving;
    RealConsensus real;
    real.seen = std::make_shared<const cluster::ClusterView>(current);
    Rehearsal rehearsal(metadata, real, executor);
    act(rehearsal);
    const auto read = [this](const Queue& queue) {
      const auto given = readings.find(queue.name);
      return given != readings.end() ? given->second : holding(10);
    };
    return rehearsal.conclude({.read_queue = read, .caller = "guest", .vhost = "/", .examined = std::move(examined)});
  }

  Preview preview(const Command& command) {
    const auto* put = std::get_if<PutPolicy>(&command);
    return rehearse(
        [&](Rehearsal& rehearsal) { rehearsal.metadata().submit(command, {}, executor, [](const auto&) {}); },
        put ? std::optional(PolicyName{put->kind, put->vhost, put->name}) : std::nullopt);
  }

  static QueueReading holding(std::uint64_t ready) {
    return {{.ready = ready, .ready_bytes = ready * 90}, Precision::Exact};
  }

  static Sentences harms(const Preview& preview) {
    Sentences texts;
    for (const Consequence& each : preview.consequences) {
      if (each.severity != Severity::Info) texts.push_back(each.text);
    }
    return texts;
  }

  std::map<std::string, QueueReading> readings;
};

TEST_CASE_FIXTURE(PreviewFixture, "a preview tells where new mirrors go and what they must copy") {
  for (const char* name : {"orders.eu", "orders.us", "scratch"}) declare(name);
  const Preview result = preview(policy("ha", "^orders", R"({"ha-mode": "exactly", "ha-params": 2})"));
  REQUIRE(result.policy.queues.size() == 2);
  CHECK(result.policy.queues[0].mirrors_gained == Sentences{"n2"});
  CHECK(result.policy.queues[1].mirrors_gained == Sentences{"n3"});
  CHECK(result.policy.bytes_to_copy == 1800);
  CHECK(harms(result) == Sentences{});
  CHECK(metadata.read()->vhost("/")->policies.empty());
}

TEST_CASE_FIXTURE(PreviewFixture, "a preview warns that a new policy would take the mirrors away") {
  must(policy("ha", "", R"({"ha-mode": "all"})"));
  must(policy("special", "^c$", R"({"max-length": 99})", 9));
  for (const char* name : {"a", "b", "c"}) declare(name);
  const Preview result = preview(policy("short", "", R"({"max-length": 5})", 1));
  CHECK(result.policy.queues[0].mirrors_lost == Sentences{"n2", "n3"});
  CHECK(result.policy.queues[2].shadowed_by == "special");
  CHECK(harms(result) ==
        Sentences{
            "10 messages will be dropped from queues 'a' and 'b', as over the length limit.",
            "Queues 'a' and 'b' will lose mirrors: only one copy will be left.",
            "For queues 'a' and 'b', 'short' shadows policy 'ha' (its priority is 0), none of whose keys will apply.",
            "For queue 'c', 'short' is shadowed by policy 'special' (its priority is 9) and will do nothing."});
}

TEST_CASE_FIXTURE(PreviewFixture, "a preview names nodes that do not exist, and queues that an edit lets go") {
  must(policy("ha", "^old$", R"({"ha-mode": "all"})"));
  declare("old");
  declare("new");
  const PolicyTable result =
      preview(policy("ha", "^new$", R"({"ha-mode": "nodes", "ha-params": ["rabbit@n2", "n9"]})")).policy;
  CHECK(result.unknown_nodes == Sentences{"n9"});
  CHECK(result.queues[0].mirrors_gained == Sentences{"n2"});
  CHECK(result.queues[0].mirrors_lost == Sentences{"n1"});
  CHECK(result.queues[1].policy_after.empty());
  CHECK(result.queues[1].copies_after == 1);
}

TEST_CASE_FIXTURE(PreviewFixture, "a count that is not exact says so, and an unknown one is not zero") {
  declare("q");
  CHECK(harms(preview(policy("p", "q", R"({"max-length-bytes": 300})"))) ==
        Sentences{"Up to 10 messages will be dropped from queue 'q', as over the length limit."});
  CHECK(harms(preview(policy("p", "^q", R"({"message-ttl": 60000})"))) ==
        Sentences{"Up to 10 messages will be dropped from queue 'q', as older than the message-ttl of 1 min."});
  readings["q"] = {{.ready = 1200}, Precision::LastKnown};
  CHECK(harms(preview(DeleteQueue{queue("q")->id})) ==
        Sentences{"Queue 'q' will be deleted, with 1,200 messages at the last count."});
  readings["q"] = {};
  CHECK(harms(preview(DeleteQueue{queue("q")->id})) ==
        Sentences{"Queue 'q' will be deleted, with an unknown number of messages."});
}

TEST_CASE_FIXTURE(PreviewFixture, "dead letters are followed into the queues that they overflow") {
  declare("last", R"({"x-max-length": 12})");
  declare("middle", R"({"x-max-length": 11, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "last"})");
  declare("first", R"({"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "middle"})");
  CHECK(harms(preview(policy("p", "^first$", R"({"max-length": 4})"))) ==
        Sentences{"3 messages will be dropped from queue 'last', as over the length limit.",
                  "11 messages will be dead-lettered from queues 'first' and 'middle', as over the length limit."});
}

TEST_CASE_FIXTURE(PreviewFixture, "deleting a queue names the exchanges and the dead-letter routes that go with it") {
  must(DeclareExchange{.vhost = "/", .name = "dlx", .type = "fanout", .auto_delete = true});
  declare("dead");
  bind("dlx", "dead");
  declare("work", R"({"x-dead-letter-exchange": "dlx"})");
  CHECK(harms(preview(DeleteQueue{queue("dead")->id})) ==
        Sentences{"Queue 'dead' will be deleted, with 10 messages.",
                  "Exchange 'dlx' will be deleted. A client that publishes there has its channel closed.",
                  "Dead letters of queue 'work' will no longer reach queue 'dead', and be dropped.",
                  "Binding 'dlx → dead' will be removed."});
}

TEST_CASE_FIXTURE(PreviewFixture, "removing a node counts every queue that it empties, and the safety that is lost") {
  for (const char* name : {"a", "b", "c", "d"})
    must(DeclareQueue{.vhost = "/", .name = name, .durable = true, .node = NodeId(3)});
  must(policy("ha", "^mirrored$", R"({"ha-mode": "all"})"));
  declare("mirrored");
  const Preview result = rehearse([&](Rehearsal& rehearsal) {
    rehearsal.remove_member(NodeId(3), cluster::OnLoss::Accept,
                            [](const Result<>& done) { CHECK(static_cast<bool>(done)); });
  });
  CHECK(harms(result) ==
        Sentences{
            "4 queues will lose the last copy, with 40 messages, and start again empty.",
            "Node 'n3' will stop being a member. It can come back only as a new node, with an empty data directory.",
            "No failure will be survived: the majority will need n1 and n2, and stops if one does.",
            "Queue 'mirrored' will lose mirrors, and keep 2 copies."});
}

TEST_CASE_FIXTURE(PreviewFixture, "removing the last other node says that mirroring ends") {
  const Preview result = rehearse([&](Rehearsal& rehearsal) {
    for (const NodeId node : {NodeId(3), NodeId(2)}) {
      rehearsal.remove_member(node, cluster::OnLoss::Accept,
                              [](const Result<>& done) { CHECK(static_cast<bool>(done)); });
    }
  });
  const std::string warning = "n1 will be the only node, so mirroring ends and no failure will be survived.";
  CHECK(std::ranges::count(harms(result), warning) == 1);
}

TEST_CASE_FIXTURE(PreviewFixture,
                  "a move of messages that were not looked at gets bounds, unless their number tells all") {
  for (const char* name : {"parked", "roomy"}) declare(name);
  declare("short", R"({"x-max-length": 13})");
  const auto move_to = [&](const char* target, MessageFilter filter) {
    return preview(
        StartMove{{.vhost = "/", .queue_name = "parked", .target_name = target, .filter = std::move(filter)}});
  };
  CHECK(harms(move_to("short", {})) ==
        Sentences{"7 messages will stay in queue 'parked': there is no room now in queue 'short'."});
  CHECK(harms(move_to("short", {.routing_key = "k"})) ==
        Sentences{"Up to 7 messages will stay in queue 'parked': there is no room now in queue 'short'."});
  CHECK(move_to("roomy", {.routing_key = "k"}).consequences.at(0).text ==
        "Up to 10 messages will be moved out of queue 'parked'.");
}

}  // namespace
}  // namespace warren::server
