#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

using Stores = std::map<std::string, MemoryRaftStore>;

struct RunningCluster : TestCluster {
  explicit RunningCluster(std::uint64_t seed = 1) : TestCluster(3, seed) {
    found();
    commit("n1", "first");
    time.run_for(1s);
  }

  void await_trouble(const std::string& name, std::string_view words) {
    await([&] { return view(name)->trouble.find(words) != std::string::npos; });
    CHECK_FALSE(serving(name));
  }
  void restart_on(const std::string& name, const MemoryRaftStore& store) {
    kill(name);
    host(name).store = store;
    start(name);
  }
  Stores stores_of_majority() { return {{"n1", host("n1").store}, {"n2", host("n2").store}}; }
  void move_on_and_stop() {
    commit("n3", "after the backup");
    time.run_for(1s);
    for (const std::string& name : running()) kill(name);
  }
};

TEST_CASE("a member that an empty directory displaced returns under its own id, again and again") {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    RunningCluster cluster(seed);
    const NodeId real = cluster.id("n1");
    for (int round = 0; round < 2; ++round) {
      cluster.kill("n1");
      const MemoryRaftStore volume = cluster.host("n1").store;
      cluster.restart_on("n1", {});
      cluster.await_serving(cluster.running());
      for (int i = 0; i < round * 40; ++i) cluster.commit("n1", "meanwhile");  // So many that it needs a snapshot.

      cluster.restart_on("n1", volume);
      cluster.await_serving(cluster.running());
      CHECK(cluster.view("n2")->find("n1")->id == real);
      cluster.commit("n1", "back");
      CHECK(cluster.commands("n1") == cluster.commands("n2"));
    }
  }
}

TEST_CASE_FIXTURE(RunningCluster, "a copy from before a restart exchanges no vote, and the latest directory returns") {
  const MemoryRaftStore older = host("n1").store;
  restart_on("n1", older);
  await_serving(running());
  commit("n1", "second");
  const MemoryRaftStore latest = host("n1").store;

  restart_on("n1", older);
  await_trouble("n1", "older copy");
  commit("n2", "third");
  CHECK_FALSE(view("n2")->find("n1")->reachable);

  restart_on("n1", latest);
  await_serving(running());
}

TEST_CASE_FIXTURE(RunningCluster, "a snapshot of a running member is found out by what it had acknowledged") {
  const std::string member = follower();
  const MemoryRaftStore older = host(member).store;
  commit(member, "second");
  const MemoryRaftStore latest = host(member).store;

  restart_on(member, older);
  await_trouble(member, "it is an older copy");
  kill(member);
  CHECK(try_start(member).error().message.starts_with("this data directory must not run as " + member));

  restart_on(member, latest);
  await_serving(running());
}

TEST_CASE_FIXTURE(RunningCluster, "a clone of a running member never serves, even when that member dies") {
  host("clone").config = host("n1").config;
  host("clone").config.advertised = Address{"clone", host("n1").config.listen.port};
  host("clone").store = host("n1").store;
  start("clone");
  await_trouble("clone", "it is a copy of the directory that n1 is running on");
  CHECK(always_served_since_ready("n1"));

  kill("n1");
  commit("n2", "second");
  CHECK_FALSE(serving("clone"));
  kill("clone");
  start("n1");
  await_serving(running());
}

TEST_CASE("a backup from before the cluster grew does not serve beside the cluster") {
  TestCluster cluster(1);
  cluster.found();
  cluster.kill("n1");
  const MemoryRaftStore backup = cluster.host("n1").store;
  for (const char* name : {"n1", "n2", "n3"}) cluster.start(name);
  cluster.await_serving(cluster.running());
  cluster.kill("n1");
  const MemoryRaftStore latest = std::exchange(cluster.host("n1").store, backup);

  cluster.start("n1");
  CHECK_FALSE(cluster.time.run_until([&] { return cluster.serving("n1"); }, 10s));
  CHECK(cluster.view("n1")->trouble.find("this data directory is an older copy") != std::string::npos);

  SUBCASE("the latest directory comes back") {
    cluster.kill("n1");
    cluster.host("n1").store = latest;
    cluster.start("n1");
  }
  SUBCASE("it replaces the cluster once the others have stopped") {
    for (const char* name : {"n2", "n3"}) cluster.kill(name);
  }
  cluster.await_serving(cluster.running());
}

TEST_CASE("a clone that was made the moment that its member began to serve finds the original") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    TestCluster cluster(3, seed);
    for (const char* name : {"n1", "n2", "n3"}) cluster.start(name);
    cluster.await([&] { return cluster.serving("n1"); });
    TestHost& clone = cluster.host("clone");
    clone.config = cluster.host("n1").config;
    clone.config.advertised = Address{"clone", clone.config.listen.port};
    clone.store = cluster.host("n1").store;
    cluster.start("clone");
    cluster.await([&] { return cluster.view("clone")->trouble.find("it is a copy of") != std::string::npos; });
    CHECK(cluster.always_served_since_ready("n1"));
  }
}

TEST_CASE_FIXTURE(RunningCluster, "a restored majority goes on without the member that was not restored") {
  const Stores backup = stores_of_majority();
  for (const std::string& name : running()) restart_on(name, host(name).store);
  await_serving(running());
  commit("n3", "after the backup");
  SUBCASE("which kept running") { time.run_for(1s); }
  SUBCASE("which was killed as soon as it knew of their later starts") { restart_on("n3", host("n3").store); }

  for (const auto& [name, store] : backup) kill(name);
  for (const auto& [name, store] : backup) restart_on(name, store);
  await_serving({"n1", "n2"});
  await_trouble("n3", "missed a restore");
  commit("n1", "after the restore");
  CHECK(commands("n2") == Names{"first", "after the restore"});
}

TEST_CASE_FIXTURE(RunningCluster, "so does one that was restored from snapshots, although nobody had restarted since") {
  const Stores backup = stores_of_majority();
  move_on_and_stop();

  for (const auto& [name, store] : backup) restart_on(name, store);
  await_serving({"n1", "n2"});
  for (int i = 0; i < 5; ++i) commit("n1", "after the restore");
  start("n3");
  await_trouble("n3", "missed a restore");
}

TEST_CASE_FIXTURE(RunningCluster, "so does one that has moved on so far that the member would be sent the tables") {
  const Stores backup = stores_of_majority();
  move_on_and_stop();

  for (const auto& [name, store] : backup) restart_on(name, store);
  await_serving({"n1", "n2"});
  for (int i = 0; i < 100; ++i) commit("n1", "after the restore");
  for (const std::string& name : running()) restart_on(name, host(name).store);
  await_serving({"n1", "n2"});
  start("n3");
  await_trouble("n3", "missed a restore");
  CHECK(commands("n3") == Names{"first", "after the backup"});
}

TEST_CASE_FIXTURE(RunningCluster, "a restore that was a mistake can be undone") {
  const Stores backup = stores_of_majority();
  move_on_and_stop();
  const Stores latest = stores_of_majority();
  for (const auto& [name, store] : backup) restart_on(name, store);
  await_serving({"n1", "n2"});
  start("n3");
  await_trouble("n3", "missed a restore");

  for (const std::string& name : running()) kill(name);
  start("n3");
  SUBCASE("with the latest directories") {
    for (const auto& [name, store] : latest) restart_on(name, store);
  }
  SUBCASE("with the backups once more") {
    for (const auto& [name, store] : backup) restart_on(name, store);
  }
  await_serving(running());
  CHECK(commands("n1") == Names{"first", "after the backup"});
}

TEST_CASE("two displaced directories that return together elect nobody, and say how they can come back") {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    RunningCluster cluster(seed);
    std::map<std::string, MemoryRaftStore> volumes;
    for (const std::string name : {"n1", "n2"}) {
      volumes.emplace(name, cluster.host(name).store);
      cluster.restart_on(name, {});
      cluster.await_serving(cluster.running());
    }
    cluster.commit("n3", "meanwhile");
    for (const auto& [name, volume] : volumes) cluster.kill(name);
    const std::map<std::string, MemoryRaftStore> interim = {{"n1", cluster.host("n1").store},
                                                            {"n2", cluster.host("n2").store}};

    for (const auto& [name, volume] : volumes) cluster.restart_on(name, volume);
    cluster.time.run_for(5s);
    for (const auto& [name, volume] : volumes) cluster.await_trouble(name, "one at a time");
    for (const auto& [name, store] : interim) volumes[name] = cluster.host(name).store;
    for (const auto& [name, store] : interim) cluster.restart_on(name, store);
    cluster.await_serving(cluster.running());
    for (const auto& [name, volume] : volumes) {
      cluster.restart_on(name, volume);
      cluster.await_serving(cluster.running());
    }
    CHECK(cluster.commands("n2") == Names{"first", "meanwhile"});
  }
}

TEST_CASE_FIXTURE(RunningCluster, "an empty start while another member is down does not wedge the majority") {
  const Names followers = others(leader());
  const MemoryRaftStore volume = host(followers[0]).store;
  kill(followers[1]);
  restart_on(followers[0], {});
  time.run_for(3s);

  restart_on(followers[0], volume);
  await_serving(running());
}

}  // namespace
}  // namespace warren::test
