#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {

using cluster::AnswerWhen;

TEST_CASE("a cluster of one serves at once, opens no port, and keeps its state") {
  TestCluster cluster(1);
  cluster.host("n1").config.founders.clear();
  cluster.start("n1");
  CHECK(cluster.await_serving({"n1"}) == 0ms);
  VirtualExecutor other(cluster.time);
  CHECK(cluster.network.host("n1").listen(other, cluster.host("n1").config.listen, [](const StreamPtr&) {}));
  CHECK(cluster.commit("n1", "declare") == 0ms);
  const NodeId id = cluster.id("n1");

  cluster.kill("n1");
  cluster.host("n1").store.cut_power();
  cluster.start("n1");

  CHECK(cluster.await_serving({"n1"}) == 0ms);
  CHECK(cluster.id("n1") == id);
  CHECK(cluster.commands("n1") == Names{"declare"});
  CHECK(cluster.process("n1").machine.members.at(0).boot == cluster.host("n1").config.boot);
  CHECK(cluster.process("n1").machine.members.at(0).store == cluster.host("n1").config.store);
  CHECK(cluster.consensus("n1").serving(cluster.time.now() + 1h));
}

TEST_CASE("a command costs round trips and one sync a node, never a tick") {
  TestCluster cluster(3);
  cluster.found();
  cluster.time.run_for(1s);
  const std::string follower = cluster.follower();
  const std::size_t syncs = cluster.host(follower).store.syncs();

  Duration longest{};
  for (int i = 0; i < 100; ++i) longest = std::max(longest, cluster.commit(follower, std::to_string(i)));

  CHECK(longest < 5ms);
  CHECK(cluster.host(follower).store.syncs() - syncs == 100);
}

TEST_CASE("commands submitted together share an entry, keep their order and get their own results") {
  TestCluster cluster(3);
  cluster.found();
  const std::string leader = cluster.leader();
  const std::string follower = cluster.follower();
  const std::size_t syncs = cluster.host(leader).store.syncs();

  std::vector<Answer<std::string>> answers;
  for (int i = 1; i <= 200; ++i) answers.push_back(cluster.submit(follower, std::to_string(i)));
  cluster.await([&] { return answers.back()->has_value(); });

  CHECK(cluster.host(leader).store.syncs() - syncs == 1);
  for (std::size_t i = 0; i < answers.size(); ++i) CHECK(*answers[i]->value() == std::to_string(i + 1));
}

TEST_CASE("a command is applied once, wherever on its way the leader dies") {
  for (int step = 0; step < 12; ++step) {
    CAPTURE(step);
    TestCluster cluster(3, step);
    cluster.found();
    const std::string leader = cluster.leader();
    const std::string follower = cluster.follower();

    const auto answer = cluster.submit(follower, "once", AnswerWhen::AppliedHere);
    cluster.time.run_for(step * 120us);
    cluster.kill(leader);
    cluster.commit(follower, "later", AnswerWhen::AppliedHere);

    CHECK(*answer->value() == "1");
    CHECK(cluster.commands(follower) == Names{"once", "later"});
  }
}

TEST_CASE("only an answer for everywhere waits out a silent node's lease") {
  for (const bool leads : {false, true}) {
    TestCluster cluster(3);
    cluster.found();
    const std::string victim = leads ? cluster.leader() : cluster.follower();
    const std::string survivor = cluster.others(victim)[0];
    cluster.freeze(victim);

    const auto everywhere = cluster.submit(survivor, "declare");
    cluster.commit(survivor, "promote", AnswerWhen::AppliedHere);
    CHECK_FALSE(everywhere->has_value());
    cluster.await([&] { return everywhere->has_value(); });

    CHECK(everywhere->value());
    CHECK_FALSE(cluster.consensus(victim).serving(cluster.time.now()));
  }
}

TEST_CASE("the log stays short, and a node that is further behind gets a snapshot") {
  TestCluster cluster(3);
  cluster.found();
  const std::string leader = cluster.leader();
  const std::string absent = cluster.follower();
  cluster.kill(absent);
  for (int i = 0; i < 100; ++i) cluster.commit(leader, std::to_string(i), AnswerWhen::AppliedHere);
  CHECK(cluster.host(leader).store.rows_in("raft_log") <= 2 * cluster.host(leader).config.log_entries_kept + 1);

  cluster.start(absent);
  CHECK(cluster.await_serving(cluster.running()) < 500ms);
  CHECK(cluster.process(absent).machine.restores == 2);
  CHECK(cluster.commands(absent) == cluster.commands(leader));

  cluster.kill(absent);
  cluster.start(absent);
  CHECK(cluster.commands(absent) == cluster.commands(leader));
}

TEST_CASE("an idle cluster neither writes nor changes its views, and says little") {
  TestCluster cluster(3);
  cluster.found();
  cluster.time.run_for(1s);
  const std::string leader = cluster.leader();
  const std::string follower = cluster.follower();
  const std::size_t syncs = cluster.host(leader).store.syncs();
  const std::uint64_t bytes = cluster.network.bytes_sent(leader, follower);
  const cluster::ClusterViewPtr view = cluster.view(follower);

  cluster.time.run_for(10s);

  CHECK(cluster.host(leader).store.syncs() == syncs);
  CHECK(cluster.view(follower) == view);
  CHECK(cluster.network.bytes_sent(leader, follower) - bytes < 30'000);
}

TEST_CASE("a slow link does not make an idle cluster talk more") {
  TestCluster cluster(3, 1, {.min_latency = 2ms, .max_latency = 4ms});
  cluster.found();
  cluster.time.run_for(1s);
  const std::uint64_t bytes = cluster.network.bytes_sent(cluster.leader(), cluster.follower());

  cluster.time.run_for(10s);

  CHECK(cluster.network.bytes_sent(cluster.leader(), cluster.follower()) - bytes < 30'000);
}

}  // namespace warren::test
