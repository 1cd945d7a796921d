// Queues of small messages beside a queue of large ones.
#include "server/message/properties.hpp"
#include "server/message/submission.hpp"
#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

TEST_CASE("a small queue's confirm does not wait for another queue's large message to cross the link") {
  SimulatedCluster cluster({.store = {}});
  const QueueId videos = cluster.declare_mirrored("videos");
  const QueueId orders = cluster.declare_mirrored("orders");
  cluster.publish(videos, {"first video"});
  cluster.publish(orders, {"first order"});
  constexpr std::size_t video_bytes = 1 << 20;
  const std::uint64_t sent_before = cluster.network().bytes_sent("n1", "n2");
  const auto sent = [&] { return cluster.network().bytes_sent("n1", "n2") - sent_before; };
  Client& shop = cluster.connect("n1");

  const Ticket video =
      cluster.connect("n1").publish(videos, numbered("video", 1, video_bytes).front(), Persistence::Transient);
  cluster.run_until([&] { return sent() > 10'000; }, "the video to be under way");
  cluster.run_until_confirmed(shop.publish(orders, "order", Persistence::Transient));

  CHECK(sent() < video_bytes / 2);
  cluster.run_until_confirmed(video);
  CHECK(cluster.in_sync(orders) == Names{"n1", "n2", "n3"});
}

TEST_CASE("a large message for several queues crosses each link once") {
  SimulatedCluster cluster({.store = {}});
  std::vector<QueueId> queues;
  for (const char* name : {"a", "b", "c", "d"}) queues.push_back(cluster.declare_mirrored(name));
  for (const QueueId queue : queues) cluster.run_until_in_sync(queue, {"n1", "n2", "n3"});
  constexpr std::size_t video_bytes = 1 << 20;
  const std::string body(video_bytes, 'v');
  const server::Publication video = server::make_submission("", "", server::Properties().encode(), body)->publication;
  const auto sent = [&] { return cluster.network().bytes_sent("n2", "n1") + cluster.network().bytes_sent("n1", "n3"); };
  const std::uint64_t sent_before = sent();

  cluster.connect("n2").with_gateway([&](server::Gateway& gateway, server::ClientId) {
    for (const QueueId queue : queues) gateway.publish({}, queue, video, 0);
  });

  for (const QueueId queue : queues) {
    cluster.run_until([&] { return cluster["n1"].report(queue).value_or(server::QueueReport{}).ready == 1; },
                      "the video");
  }
  CHECK((sent() - sent_before) / video_bytes == 2);
}

TEST_CASE("a backlog keeps no large body in memory while its consumer has no credit") {
  SimulatedCluster cluster({.nodes = 1, .store = {.cache_bytes = 16 << 10}});
  const QueueId videos = cluster.declare_queue("videos");
  constexpr std::size_t video_bytes = 2 << 20;
  const Bodies sent = numbered("video", 3, video_bytes);
  cluster.publish(videos, sent);
  cluster.run_for(100ms);
  Client& viewer = cluster.connect("n1");
  viewer.consume(videos, 1);

  for (std::size_t seen = 1; seen <= sent.size(); ++seen) {
    cluster.run_until([&] { return viewer.received().size() == seen; }, "a video");
    cluster.run_for(100ms);
    CHECK(cluster["n1"].report(videos).value_or(server::QueueReport{}).memory_bytes < video_bytes);
    viewer.acknowledge_all();
  }
  CHECK(viewer.bodies() == sent);
}

}  // namespace warren::test
