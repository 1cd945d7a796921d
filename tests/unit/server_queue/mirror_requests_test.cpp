#include "server/queue/host/mirror_requests.hpp"

#include <doctest/doctest.h>

namespace warren::server {
namespace {

struct ThreeUnanswered {
  static constexpr NodeId returning{2};

  ThreeUnanswered() {
    view.self = NodeId(1);
    view.members.push_back({{returning}, true, true});
    for (const std::uint64_t queue : {3, 1, 2}) {
      REQUIRE(requests.have_room(view, now));
      requests.on_request(returning, QueueId(queue));
    }
    REQUIRE_FALSE(requests.have_room(view, now));
  }

  MirrorRequests requests{3};
  cluster::ClusterView view;
  TimePoint now;
};

TEST_CASE_FIXTURE(ThreeUnanswered, "idle masters wait for a node that does not answer") {
  now += MirrorRequests::longest_hold - 1ms;
  CHECK_FALSE(requests.have_room(view, now));

  SUBCASE("until it does") { requests.on_answer(returning, QueueId(1)); }
  SUBCASE("until it is out of reach") { view.members.front().reachable = false; }
  SUBCASE("until a queue that asked is gone") { requests.forget(QueueId(1)); }
  SUBCASE("but not for ever") { now += 1ms; }
  CHECK(requests.have_room(view, now));
}

TEST_CASE_FIXTURE(ThreeUnanswered, "a reset concerns the queues that have asked that node since the last one") {
  requests.on_answer(returning, QueueId(1));
  CHECK(requests.on_connection_reset(NodeId(3)).empty());
  CHECK(requests.on_connection_reset(returning) == std::vector{QueueId(1), QueueId(2), QueueId(3)});
  CHECK(requests.on_connection_reset(returning).empty());
}

}  // namespace
}  // namespace warren::server
