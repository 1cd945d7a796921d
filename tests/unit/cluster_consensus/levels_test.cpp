#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

const cluster::Release old_release{.version = "0.1.0", .highest = level_1};
const cluster::Release new_release{.version = "0.2.0"};
const cluster::Release held_release{.version = "0.2.0", .holds_level = true};

struct OldCluster : TestCluster {
  OldCluster() : TestCluster(3) {
    for (const char* name : {"n1", "n2", "n3"}) host(name).config.release = old_release;
    found();
  }

  void restart_as(const std::string& name, const cluster::Release& release) {
    kill(name);
    host(name).config.release = release;
    start(name);
    await_serving(running());
  }
  bool all_at(FeatureLevel level) {
    return std::ranges::all_of(running(), [&](const std::string& name) { return view(name)->level == level; });
  }
};

TEST_CASE("a new cluster starts at its founders' highest level") {
  TestCluster cluster(3);
  cluster.found();
  CHECK(cluster.view("n2")->level == level_2);
}

TEST_CASE_FIXTURE(OldCluster, "the level rises by itself once the last member can, and until then names that member") {
  restart_as("n1", new_release);
  restart_as("n2", new_release);
  commit("n3", "while mixed");
  CHECK(all_at(level_1));
  CHECK(view("n1")->require(level_2, "a stream").error().message ==
        "a stream needs feature level 2, and the cluster is at 1: upgrade n3, which runs Warren 0.1.0");

  restart_as("n3", new_release);
  await([&] { return all_at(level_2); });
  commit("n3", "afterwards");
  CHECK(commands("n1") == Names{"while mixed", "afterwards"});
}

TEST_CASE_FIXTURE(OldCluster, "one member that holds the level keeps the way back open, even while it is down") {
  restart_as("n1", held_release);
  restart_as("n2", new_release);
  restart_as("n3", new_release);
  CHECK(view("n2")->level_obstacle == "restart n1 without --hold-level");
  kill("n1");
  restart_as("n2", new_release);
  time.run_for(5s);
  CHECK(all_at(level_1));

  restart_as("n1", old_release);
  restart_as("n2", old_release);
  commit("n1", "back again");
}

TEST_CASE_FIXTURE(OldCluster, "the level waits for a member whose catalog differs, and does not overwrite it") {
  commit("n1", "first");
  time.run_for(1s);
  kill("n1");
  host("n1").store.lose_first_row("commands");
  for (const char* name : {"n1", "n2", "n3"}) restart_as(name, new_release);

  await([&] { return view("n2")->level_obstacle.starts_with("the catalog of n1 differs"); });
  time.run_for(5s);
  CHECK(all_at(level_1));
  CHECK(commands("n1").empty());

  kill("n1");
  host("n1").store.wipe();
  restart_as("n1", new_release);
  await([&] { return all_at(level_2); });
}

TEST_CASE("a member that holds the level goes on holding it when it dies while rejoining empty") {
  for (int step = 0; step < 40; ++step) {
    OldCluster cluster;
    cluster.restart_as("n3", held_release);
    cluster.restart_as("n1", new_release);
    cluster.restart_as("n2", new_release);
    cluster.kill("n3");
    cluster.host("n3").store.wipe();
    cluster.start("n3");
    cluster.await([&] { return cluster.view("n3")->trouble.find("waiting to be added") != std::string::npos; });
    cluster.time.run_for(step * 250us);
    cluster.kill("n3");
    cluster.time.run_for(1s);
    CHECK(cluster.all_at(level_1));
  }
}

TEST_CASE("a release that is too old for the cluster is refused, and disturbs nobody") {
  TestCluster cluster(3);
  cluster.found();
  cluster.host("n4").config.release = old_release;
  cluster.start("n4");
  cluster.await(
      [&] { return cluster.view("n4")->trouble.find("this one only 1: upgrade this node") != std::string::npos; });
  cluster.commit("n1", "undisturbed");
  CHECK(cluster.view("n1")->members.size() == 3);
}

TEST_CASE("the leader decides a command only when it has applied all that comes before it") {
  TestCluster cluster(3);
  cluster.found();
  for (int round = 0; round < 10; ++round) {
    for (const std::string& name : cluster.running()) {
      cluster.submit(name, "plain", cluster::AnswerWhen::AppliedHere);
      cluster.submit(name, "count", cluster::AnswerWhen::AppliedHere);
    }
    if (round == 5) cluster.kill(cluster.leader());
    cluster.time.run_for(1ms);
  }
  const std::string survivor = cluster.running().front();
  cluster.commit(survivor, "last");
  const Names& applied = cluster.commands(survivor);
  CHECK(applied.size() > 20);
  for (std::size_t position = 0; position < applied.size(); ++position) {
    if (applied[position].starts_with("count")) CHECK(applied[position] == "count " + std::to_string(position));
  }
}

TEST_CASE("a command that the leader cannot read never enters the log") {
  TestCluster cluster(3);
  cluster.found();
  const std::string sender = cluster.follower();
  const Answer<std::string> answer = cluster.submit(sender, "unknown");
  cluster.await([&] { return answer->has_value(); });
  CHECK_FALSE(**answer);
  cluster.await_serving(cluster.running());
  cluster.commit(sender, "known");
  CHECK(cluster.commands(cluster.leader()) == Names{"known"});
}

}  // namespace
}  // namespace warren::test
