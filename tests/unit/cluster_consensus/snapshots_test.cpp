#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

// A member that is down has missed more than the log keeps, and more than fits one piece.
struct LaggingMember : TestCluster {
  LaggingMember() : TestCluster(3) {
    found();
    lagging = follower();
    kill(lagging);
    commit_many(100);
  }

  void commit_many(int count) {
    for (int i = 0; i < count; ++i) commit(leader(), "a command of some length", cluster::AnswerWhen::AppliedHere);
  }

  std::string lagging;
};

TEST_CASE_FIXTURE(LaggingMember, "commands commit while a snapshot is being made, and one snapshot is enough") {
  const std::string leading = leader();
  process(leading).snapshots.freeze();
  start(lagging);
  time.run_for(8s);
  commit_many(100);
  CHECK_FALSE(serving(lagging));

  process(leading).snapshots.thaw();
  await_serving(running());

  CHECK(commands(lagging) == commands(leading));
  CHECK(process(lagging).machine.restores == 2);  // Its own store, and then the snapshot.
  CHECK(always_served_since_ready(leading));
}

TEST_CASE("a snapshot whose sender or receiver dies at any moment is sent again") {
  for (int moment = 0; moment < 40; ++moment) {
    LaggingMember cluster;
    const std::string victim = moment % 2 == 0 ? cluster.leader() : cluster.lagging;
    cluster.start(cluster.lagging);
    cluster.time.run_for(moment * 4ms);
    cluster.kill(victim);
    cluster.start(victim);
    cluster.await_serving(cluster.running());
    CHECK(cluster.commands(cluster.lagging).size() == 100);
  }
}

}  // namespace
}  // namespace warren::test
