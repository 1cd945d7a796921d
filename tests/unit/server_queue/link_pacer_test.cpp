#include "server/queue/link/link_pacer.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <set>
#include <vector>

#include "tests/support/virtual_time.hpp"

namespace warren::server {
namespace {

struct PacedLinks {
  static constexpr std::size_t slice = 5;
  static constexpr std::size_t most_links = 4 * slice;

  Task work_for(std::uint64_t queue) {
    return [this, queue] {
      done.push_back(queue);
      unanswered.insert(QueueId(queue));
    };
  }
  void postpone(std::uint64_t client, std::uint64_t first, std::uint64_t count) {
    for (auto queue = first; queue < first + count; ++queue)
      pacer.postpone(ClientId(client), QueueId(queue), work_for(queue));
  }

  test::VirtualTime time;
  test::VirtualExecutor executor{time};
  std::vector<std::uint64_t> done;
  std::set<QueueId> unanswered;
  LinkPacer pacer{executor, slice, [this](QueueId queue) { return unanswered.contains(queue); }};
};

TEST_CASE_FIXTURE(PacedLinks, "a batch may use only so many links, and each as often as it likes") {
  for (std::uint64_t queue = 1; queue <= most_links; ++queue) CHECK(pacer.admits(QueueId(queue)));
  CHECK_FALSE(pacer.admits(QueueId(100)));
  CHECK(pacer.admits(QueueId(1)));
  time.run_for(1us);
  CHECK(pacer.admits(QueueId(100)));
}

TEST_CASE_FIXTURE(PacedLinks, "postponed work goes on as the masters answer, or when they have had their time") {
  postpone(1, 1, 100);
  time.run_for(100ms);
  CHECK(done.size() == most_links);

  unanswered.erase(QueueId(7));
  time.run_for(100ms);
  CHECK(done.size() == most_links + 1);

  time.run_for(5 * LinkPacer::longest_wait);
  CHECK(done.size() == 100);
  CHECK(std::ranges::is_sorted(done));
}

TEST_CASE_FIXTURE(PacedLinks, "a client with little to do overtakes one with much") {
  postpone(1, 1, 100);
  postpone(2, 500, 1);
  time.run_for(1ms);
  CHECK(std::ranges::count(done, 500) == 1);
}

TEST_CASE_FIXTURE(PacedLinks, "the work for one queue is done once, whole and in order, even out of turn") {
  postpone(1, 1, 100);
  pacer.postpone(ClientId(2), QueueId(90), work_for(1090));
  pacer.release(QueueId(90));
  CHECK(done == std::vector<std::uint64_t>{90, 1090});
  pacer.release_all();
  CHECK(done.size() == 101);
}

TEST_CASE_FIXTURE(PacedLinks, "work that keeps coming is done at once only while the masters keep up") {
  for (std::uint64_t queue = 1; queue <= most_links + 1; ++queue) {
    pacer.pace({}, QueueId(queue), work_for(queue));
    CHECK(done.size() == std::min(queue, most_links));
    time.run_for(1ms);
  }
  unanswered.clear();
  time.run_for(1ms);
  CHECK(done.size() == most_links + 1);
}

}  // namespace
}  // namespace warren::server
