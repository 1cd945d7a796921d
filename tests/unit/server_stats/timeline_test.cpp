#include "server/stats/timeline.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "base/random.hpp"

namespace warren::server {
namespace {

using std::chrono::seconds;

TEST_CASE("an idle queue keeps one sample") {
  Timeline timeline;
  for (seconds time = 5s; time < 1h; ++time) timeline.record(time, {.ready = 7});

  CHECK(timeline.size() == 1);
  CHECK(timeline.at(30min)->ready == 7);
  CHECK_FALSE(timeline.at(4s));
}

TEST_CASE("thinning keeps the timeline small and every point of every chart exact") {
  for (const std::uint64_t changes_one_in : {1, 7, 500}) {
    Random random(changes_one_in);
    Timeline timeline;
    std::vector<std::uint64_t> truth;
    std::size_t largest = 0;
    constexpr seconds now = 26h + 7s;
    for (seconds time = 0s; time <= now; ++time) {
      truth.push_back(truth.empty() || random.one_in(changes_one_in) ? random.next() : truth.back());
      timeline.record(time, {.ready = truth.back()});
      largest = std::max(largest, timeline.size());
    }

    CHECK(largest < 300);
    for (const seconds span : {60s, 600s, 3600s, 86400s}) {
      const seconds step = Timeline::step_for(span);
      for (seconds time = (now - span) / step * step - step; time <= now; time += step) {
        REQUIRE(timeline.at(time).value_or(TimelineValues()).ready == truth[time.count()]);
      }
    }
  }
}

}  // namespace
}  // namespace warren::server
