#include <doctest/doctest.h>

#include "server/stats/queue_figures.hpp"
#include "server/stats/traffic.hpp"

namespace warren::server {
namespace {

struct Books {
  static constexpr QueueId orders{1};

  void report(std::uint32_t epoch, std::uint64_t ready, std::uint64_t published,
              Continuity continuity = Continuity::Continuous) {
    meters.update({.queue = orders, .epoch = Epoch(epoch), .ready = ready, .counters = {.published = published}},
                  continuity);
    tick();
  }
  void tick() { meters.tick(++now, 1.0); }
  QueueFigures figures() const { return meters.of(orders); }

  QueueMeters meters;
  std::chrono::seconds now{};
};

TEST_CASE_FIXTURE(Books, "a rate covers the last second, and falls to zero without another report") {
  report(1, 10, 10);
  report(1, 40, 50);
  CHECK(figures().published.rate() == 40);
  CHECK(figures().growth_rate() == 30);

  tick();
  CHECK(figures().published.rate() == 0);
  CHECK(figures().growth_rate() == 0);
  CHECK(figures().published.total() == 50);
}

TEST_CASE_FIXTURE(Books, "counters and history run on through a failover, and the old master is not believed") {
  report(1, 100, 100);
  report(2, 105, 5);
  report(1, 999, 999);

  CHECK(figures().published.total() == 105);
  CHECK(figures().report.ready == 105);
  CHECK(figures().timeline->at(1s)->ready == 100);
  CHECK(meters.promotions() == 1);
}

TEST_CASE_FIXTURE(Books, "what happened while this node was not watching is counted, but is no burst") {
  report(1, 5000, 1'000'000, Continuity::AfterGap);
  CHECK(figures().published.total() == 1'000'000);
  CHECK(figures().published.rate() == 0);
  CHECK(figures().growth_rate() == 0);
}

TEST_CASE_FIXTURE(Books, "a deleted queue leaves the total") {
  report(1, 8, 8);
  meters.forget_if([](QueueId queue) { return queue == orders; });
  tick();
  CHECK(meters.total().messages() == 0);
  CHECK(meters.total().published.total() == 8);
}

TEST_CASE_FIXTURE(Books, "only a shrinking queue has a time to drain") {
  report(1, 1000, 0);
  CHECK_FALSE(figures().seconds_to_drain(now));
  for (std::uint64_t ready = 990; ready >= 800; ready -= 10) report(1, ready, 0);
  CHECK(figures().seconds_to_drain(now) == 80.0);
}

TEST_CASE_FIXTURE(Books, "unused queues share one history, which each takes along when it is first used") {
  constexpr QueueId spare{2};
  tick();
  meters.update({.queue = spare, .epoch = Epoch(1)}, Continuity::Continuous);
  report(1, 0, 0);
  report(3, 0, 0);
  report(2, 999, 999);
  CHECK(figures().timeline == meters.of(spare).timeline);
  CHECK(figures().report.epoch == Epoch(3));
  CHECK(meters.promotions() == 1);

  report(3, 7, 7);
  CHECK(figures().published.rate() == 7);
  CHECK_FALSE(figures().timeline->at(0s));
  CHECK(figures().timeline->at(1s)->ready == 0);
  CHECK(figures().timeline->at(now)->ready == 7);
  CHECK(meters.of(spare).timeline->at(now)->ready == 0);
  CHECK(meters.promotions() == 1);

  meters.forget(spare);
  CHECK_FALSE(meters.epoch_of(spare));
}

TEST_CASE("a report is kept as blank only if nothing of it is lost") {
  QueueReport report{.queue = QueueId(1),
                     .epoch = Epoch(4),
                     .memory_bytes = 3000,
                     .active_at = WallTime(20ms),
                     .account = QueueAccount{.began = WallTime(10ms)}};
  const auto blank = BlankReport::of(report);
  REQUIRE(blank);
  CHECK(blank->whole(report.queue).account->began == WallTime(10ms));
  CHECK(sizeof(BlankReport) * 7 <= sizeof(QueueReport));

  report.account->leaving = 1;
  CHECK_FALSE(BlankReport::of(report));
}

TEST_CASE("a node's restart does not take its traffic out of the cluster's") {
  const FlowKey published{"/", "", Flow::Published};
  TrafficMeters meters;
  meters.update(NodeId(1), BootId(1), {.counts = {{published, 30}}}, Continuity::Continuous);
  meters.update(NodeId(1), BootId(2), {.counts = {{published, 40}}}, Continuity::Continuous);

  CHECK(meters.of(published).total() == 70);
  CHECK(meters.count_on(NodeId(1), Flow::Published) == 40);
}

}  // namespace
}  // namespace warren::server
