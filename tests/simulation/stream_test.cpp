// Streams through the failures that could move an offset.
#include "tests/simulation/copies.hpp"
#include "tests/simulation/streams.hpp"

namespace warren::test {
namespace {

std::uint64_t first_offset_read(SimulatedCluster& cluster, QueueId stream, const std::string& arguments) {
  Client& client = cluster.connect(cluster.any_serving());
  client.read_stream(stream, 1, arguments);
  cluster.run_until([&] { return !client.received().empty(); }, "a delivery");
  client.close();
  return offset_in(client.received().front());
}

}  // namespace

TEST_CASE("a stream finds every offset among the messages of several masters") {
  SimulatedCluster cluster;
  const QueueId log = declare_stream(cluster, "log");
  for (const char* successor : {"n2", "n3", "n1", "n2"}) {
    cluster.publish(
        log, numbered(fmt::format("before {} led in {}", successor, cluster.placement(log).epoch.value()), 45, 200));
    cluster.move_master(log, successor);
  }
  for (std::uint64_t offset = 0; offset < 180; ++offset) {
    CHECK(first_offset_read(cluster, log, fmt::format(R"({{"x-stream-offset": {}}})", offset)) == offset);
  }
  CHECK(first_offset_read(cluster, log, R"({"x-stream-offset": "last"})") == 179);
}

TEST_CASE("more readers than a loop wakes at once all get every message") {
  constexpr std::size_t readers = 1500;
  SimulatedCluster cluster({.nodes = 1, .audits_messages = false, .store = {}});
  const QueueId log = cluster.declare_queue("log", {.arguments = R"({"x-queue-type": "stream"})"});
  Client& client = cluster.connect("n1");
  for (std::size_t started = 0; started < readers; ++started) client.read_stream(log, 10, from_first);
  cluster.run_until([&] { return cluster.run_until_master_of(log).report(log)->consumers == readers; }, "the readers");

  for (const char* body : {"first", "second", "third"}) cluster.publish(log, {body});

  cluster.run_until([&] { return client.received().size() >= 3 * readers; }, "the deliveries");
  CHECK(std::ranges::count(client.bodies(), "third") == readers);
}

TEST_CASE("a stream that retention has emptied goes on counting after a power cut") {
  SimulatedCluster cluster({.audits_messages = false});
  const QueueId log = declare_stream(cluster, "log", R"(, "x-max-age": "2s")");
  cluster.publish(log, numbered("old", 30));
  cluster.run_for(3s);
  CHECK(stream_report(cluster, log).segments == 0);

  cut_all_power(cluster);
  start_nodes(cluster, {"n1", "n2", "n3"});
  CHECK(offsets_of(replay(cluster, log, "new")) == Offsets{30});
}

TEST_CASE("a consumer whose own replica is damaged reads on from the master, and skips nothing") {
  SimulatedCluster cluster;
  const QueueId log = declare_stream(cluster, "log");
  cluster.publish(log, long_backlog());
  cluster.damage(cluster["n2"], [&] { cluster["n2"].corrupt("order 20."); });

  Client& client = cluster.connect("n2");
  client.read_stream(log, 1000, from_first);
  cluster.run_until([&] { return client.received().size() >= long_backlog().size(); }, "the backlog");
  CHECK(client.bodies() == long_backlog());
}

TEST_CASE("a message that a repair brings back after its offset was given out again goes to the end of the stream") {
  SimulatedCluster cluster;
  const QueueId log = declare_stream(cluster, "log", R"(, "x-initial-cluster-size": 2)");
  cluster.publish(log, {"first"});
  cluster.publish(log, {"the very last"});
  const Names holders = cluster.holders(log);
  const std::string& mirror = holders.back();
  cut_all_power(cluster);
  cluster["n1"].corrupt("the very last");
  start_nodes(cluster, {"n1", mirror == "n2" ? "n3" : "n2"});
  CHECK(replay(cluster, log, "meanwhile").bodies() == Bodies{"first", "meanwhile"});

  cluster[mirror].start();
  cluster.run_until([&] { return cluster.placement(log).unchecked.empty(); }, "the copy to be checked");
  const Client& reader = replay(cluster, log, "afterwards");
  CHECK(reader.bodies() == Bodies{"first", "meanwhile", "the very last", "afterwards"});
  CHECK(offsets_of(reader) == consecutive(0, 4));
  CHECK(reader.redelivered() == Bodies{"the very last"});
}

TEST_CASE("an only copy whose saved state is damaged finds its offsets in its messages") {
  SimulatedCluster cluster({.nodes = 1});
  const QueueId log = declare_stream(cluster, "log");
  cluster.publish(log, numbered("early", 5));
  first_offset_read(cluster, log, R"({"x-stream-offset": "first", "x-stream-consumer-name": "only in the marker"})");
  cluster.run_for(1s);
  cluster.publish(log, numbered("late", 5));
  cluster["n1"].kill();
  cluster["n1"].corrupt("only in the marker");
  start_nodes(cluster, {"n1"});

  CHECK(offsets_of(replay(cluster, log, "end")) == consecutive(0, 11));
  CHECK(stream_report(cluster, log).positions.empty());
}

TEST_CASE("a stream is refused at feature level 1") {
  SimulatedCluster cluster({.level = level_1});
  const server::DeclareQueue declare{
      .vhost = "/", .name = "log", .durable = true, .arguments = table_of(R"({"x-queue-type": "stream"})")};
  const server::PutPolicy policy{
      .vhost = "/", .name = "p", .pattern = "log", .definition = table_of(R"({"max-age": "1D"})")};
  for (const server::Command& command : {server::Command(declare), server::Command(policy)}) {
    const auto outcome = cluster.submit(command, cluster["n1"]);
    REQUIRE_FALSE(outcome);
    CHECK(outcome.error().message.ends_with("needs feature level 2: finish the upgrade first"));
  }
}

}  // namespace warren::test
