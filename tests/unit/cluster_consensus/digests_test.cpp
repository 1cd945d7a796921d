#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

const Names history = {"first", "second"};

struct FilledCluster : TestCluster {
  explicit FilledCluster(int size = 3, std::uint64_t seed = 1) : TestCluster(size, seed) {
    found();
    for (const std::string& command : history) commit("n1", command);
    time.run_for(1s);
  }

  void falsify(const std::string& name) {
    kill(name);
    host(name).store.lose_first_row("commands");
  }

  // Fails as soon as a node serves with another state than the true one.
  void await_true_service(const Names& names) {
    await([&] {
      for (const std::string& name : running()) {
        if (serving(name)) REQUIRE(commands(name) == history);
      }
      return serve(names);
    });
  }
};

TEST_CASE_FIXTURE(FilledCluster, "a member whose state differs says so, does not serve, and is refilled") {
  const std::string wrong = follower();
  falsify(wrong);
  start(wrong);
  await_true_service(running());
  CHECK(std::ranges::any_of(process(wrong).views, [](const cluster::ClusterViewPtr& seen) {
    return seen->trouble.starts_with("this node's catalog differs");
  }));

  kill(wrong);
  start(wrong);
  CHECK(commands(wrong) == history);
}

TEST_CASE("the majority's state wins, whichever member is elected") {
  for (const char* wrong : {"n1", "n2", "n3"}) {
    FilledCluster cluster;
    cluster.falsify(wrong);
    for (const std::string& name : cluster.running()) cluster.kill(name);
    for (const char* name : {"n1", "n2", "n3"}) cluster.start(name);
    cluster.await_true_service(cluster.running());
  }
}

TEST_CASE_FIXTURE(FilledCluster, "two members that differ wait for the third to say which is right") {
  falsify("n1");
  kill("n2");
  kill("n3");
  start("n1");
  start("n2");
  await([&] { return view("n2")->trouble.starts_with("the members that are up have different catalogs"); });
  time.run_for(5s);
  CHECK(commands("n2") == history);
  CHECK_FALSE(serving("n1"));

  start("n3");
  await_true_service(running());
}

TEST_CASE_FIXTURE(FilledCluster, "a member is refilled while commands keep coming") {
  const std::string wrong = follower();
  const std::string writer = leader();
  falsify(wrong);
  start(wrong);
  for (int number = 0; !serving(wrong) && number < 2000; ++number) {
    submit(writer, "more", cluster::AnswerWhen::AppliedHere);
    time.run_for(2ms);
  }
  CHECK(serving(wrong));
  commit(writer, "last");
  CHECK(commands(wrong) == commands(writer));
}

}  // namespace
}  // namespace warren::test
