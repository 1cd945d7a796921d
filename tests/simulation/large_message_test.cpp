// Queues of small messages beside a queue of large ones.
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

}  // namespace warren::test
