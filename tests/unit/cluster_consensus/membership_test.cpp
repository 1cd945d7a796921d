#include <doctest/doctest.h>

#include "cluster/consensus/membership/recovery.hpp"
#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

Names members_seen_by(TestCluster& cluster, const std::string& name) {
  Names names;
  for (const cluster::Member& member : cluster.process(name).machine.members) names.push_back(member.name);
  return names;
}

Result<> remove_through(TestCluster& cluster, const std::string& name, NodeId member) {
  return cluster.call([&](Completion<> done) {
    cluster.consensus(name).remove_member(member, cluster::OnLoss::Accept, std::move(done));
  });
}

void await_trouble(TestCluster& cluster, const std::string& name, const std::string& words) {
  cluster.await([&] { return cluster.view(name)->trouble.find(words) != std::string::npos; });
}

void wipe_host(TestCluster& cluster, const std::string& name) {
  cluster.kill(name);
  cluster.host(name).store.wipe();
}

}  // namespace

TEST_CASE("founding needs every founder once, in any order") {
  for (const std::string late : {"n1", "n3"}) {
    TestCluster cluster(3);
    for (const std::string name : {"n3", "n2", "n1"}) {
      if (name != late) cluster.start(name);
    }
    cluster.time.run_for(5s);
    CHECK(cluster.view("n2")->service == cluster::Service::Starting);
    await_trouble(cluster, "n2", "waiting for " + late);

    cluster.start(late);
    CHECK(cluster.await_serving({"n1", "n2", "n3"}) < 300ms);
  }
}

TEST_CASE("founding survives the death of the first founder at any step") {
  for (int step = 0; step < 12; ++step) {
    CAPTURE(step);
    TestCluster cluster(3, step);
    for (const std::string name : {"n1", "n2", "n3"}) cluster.start(name);
    cluster.time.run_for(1ms + step * 400us);
    cluster.kill("n1");
    if (step % 2 == 0) cluster.host("n1").store.wipe();
    cluster.start("n1");
    cluster.await_serving({"n1", "n2", "n3"});
  }
}

TEST_CASE("founders that disagree on who they are say so") {
  TestCluster cluster(3);
  cluster.host("n2").config.founders.pop_back();
  for (const std::string name : {"n1", "n2", "n3"}) cluster.start(name);
  await_trouble(cluster, "n1", "n2 was started with other founders");
  CHECK(cluster.view("n1")->members.empty());
}

TEST_CASE("a node with the wrong secret is kept out, and both sides say why") {
  TestCluster cluster(3);
  cluster.host("n3").config.secret = "hutch";
  for (const std::string name : {"n1", "n2", "n3"}) cluster.start(name);
  await_trouble(cluster, "n1", "node n3 has a different cluster secret");
  await_trouble(cluster, "n3", "node n1 has a different cluster secret");

  cluster.kill("n3");
  cluster.host("n3").config.secret = "burrow";
  cluster.start("n3");
  cluster.await_serving({"n1", "n2", "n3"});
}

TEST_CASE("a wiped node rejoins under a new id, and serves only once it votes") {
  for (const std::string victim : {"n1", "n2", "n3"}) {
    TestCluster cluster(3);
    cluster.found();
    for (int i = 0; i < 50; ++i) cluster.commit("n1", std::to_string(i));
    const NodeId old_id = cluster.id(victim);

    wipe_host(cluster, victim);
    cluster.start(victim);
    CHECK(cluster.await_serving({"n1", "n2", "n3"}) < 1s);

    const std::string witness = cluster.others(victim)[0];
    CHECK(cluster.view(witness)->find(old_id) == nullptr);
    CHECK(cluster.commands(victim).size() == 50);
    const auto& views = cluster.process(witness).views;
    const auto first = std::ranges::find_if(views, [&](const auto& view) { return view->find(cluster.id(victim)); });
    CHECK_FALSE((*first)->find(victim)->voter);

    cluster.kill(witness);
    cluster.commit(victim, "with its vote");
  }
}

TEST_CASE("wiped nodes never found a second cluster, nor outvote the survivor") {
  TestCluster cluster(3);
  cluster.found();
  cluster.commit("n3", "precious");
  for (const std::string name : {"n1", "n2"}) wipe_host(cluster, name);
  for (const std::string name : {"n1", "n2"}) cluster.start(name);

  cluster.time.run_for(10s);

  for (const std::string& name : cluster.running()) CHECK_FALSE(cluster.serving(name));
  CHECK(cluster.commands("n3") == Names{"precious"});
}

TEST_CASE("a cluster grows from one node, and its wiped founder rejoins it") {
  TestCluster cluster(1);
  cluster.found();
  cluster.commit("n1", "first");
  cluster.start("n2");
  cluster.start("n3");
  cluster.await_serving({"n1", "n2", "n3"});
  CHECK(cluster.always_served_since_ready("n1"));

  wipe_host(cluster, "n1");
  cluster.start("n1");
  cluster.await_serving({"n1", "n2", "n3"});
  CHECK(cluster.commands("n1") == Names{"first"});
}

TEST_CASE("a node joins through any member, and is dialled at a new address after it moves") {
  TestCluster cluster(3);
  cluster.found();
  cluster.host("n4").config.join = {{cluster.follower(), 25672}};
  cluster.start("n4");
  CHECK(cluster.await_serving({"n1", "n2", "n3", "n4"}) < 500ms);

  cluster.kill("n4");
  cluster.host("n4").config.listen.port = 7;
  cluster.host("n4").config.advertised = Address{"n4", 7};
  cluster.start("n4");
  cluster.await_serving({"n1", "n2", "n3", "n4"});
  CHECK(cluster.view("n1")->find("n4")->address == Address{"n4", 7});
}

TEST_CASE("a newcomer cannot take the name of a running member") {
  TestCluster cluster(3);
  cluster.found();
  cluster.host("n4").config.name = "n2";
  cluster.start("n4");

  await_trouble(cluster, "n4", "running member named n2");
  cluster.time.run_for(2s);
  CHECK(cluster.view("n1")->find("n2")->id == cluster.id("n2"));
  CHECK(cluster.always_served_since_ready("n2"));
}

TEST_CASE("a removed member is told so, also when it led or asked for it itself") {
  for (const bool leads : {false, true}) {
    for (const bool asks : {false, true}) {
      TestCluster cluster(3);
      cluster.found();
      const std::string victim = leads ? cluster.leader() : cluster.follower();
      const Names rest = cluster.others(victim);

      CHECK(remove_through(cluster, asks ? victim : rest[0], cluster.id(victim)));

      await_trouble(cluster, victim, "removed from the cluster");
      CHECK(cluster.view(victim)->service == cluster::Service::Out);
      cluster.commit(rest[1], "after");
      CHECK(members_seen_by(cluster, rest[0]) == rest);
      CHECK(cluster.always_served_since_ready(rest[0]));
    }
  }
}

TEST_CASE("a member that was removed while it was down learns it when it starts") {
  TestCluster cluster(3);
  cluster.found();
  const NodeId id = cluster.id("n3");
  cluster.kill("n3");
  CHECK(remove_through(cluster, "n1", id));

  cluster.start("n3");
  await_trouble(cluster, "n3", "removed from the cluster");
  CHECK(remove_through(cluster, "n1", id).error().code == ErrorCode::NotFound);
}

TEST_CASE("a removal that would stop the cluster is refused") {
  TestCluster cluster(3);
  cluster.found();
  const NodeId dead = cluster.id("n3");
  cluster.kill("n3");
  cluster.await_serving({"n1", "n2"});
  CHECK(remove_through(cluster, "n1", cluster.id("n2")).error().code == ErrorCode::PreconditionFailed);

  CHECK(remove_through(cluster, "n1", dead));
  CHECK(remove_through(cluster, "n1", cluster.id("n2")));
  CHECK(remove_through(cluster, "n1", cluster.id("n1")).error().message ==
        "n1 is the last member and cannot be removed");
}

TEST_CASE("the draining flag reaches every node and outlasts a restart") {
  TestCluster cluster(3);
  cluster.found();
  CHECK(cluster.call(
      [&](Completion<> done) { cluster.consensus("n1").set_draining(cluster.id("n2"), true, std::move(done)); }));
  for (const std::string& name : cluster.running()) CHECK(cluster.process(name).machine.members.at(1).draining);

  cluster.kill("n2");
  cluster.start("n2");
  cluster.await_serving(cluster.running());
  CHECK(cluster.view("n2")->find("n2")->draining);
}

TEST_CASE("a data directory is refused to another name, and to a start without peers") {
  TestCluster cluster(3);
  cluster.found();
  cluster.kill("n1");
  cluster::ClusterConfig& config = cluster.host("n1").config;

  config.name = "n2";
  CHECK(cluster.try_start("n1").error().message.starts_with("the data directory belongs to node n1, not n2"));
  config.name = "n1";
  config.founders.clear();
  CHECK(cluster.try_start("n1").error().message.starts_with("this node is in a cluster with n2, n3"));
}

TEST_CASE("a recovered node serves alone, shuts the old members out and takes wiped ones in") {
  TestCluster cluster(3);
  cluster.found();
  cluster.commit("n2", "precious");
  for (const std::string& name : cluster.running()) cluster.kill(name);
  MemoryRaftStore& store = cluster.host("n2").store;

  CommandList kept;
  CHECK(cluster::inspect_survivor(store, kept)->others == Names{"n1", "n3"});
  CHECK(kept.commands == Names{"precious"});
  Random random(7);
  REQUIRE(cluster::recover_alone(store, random, {}));
  store.cut_power();
  cluster.start("n2");
  cluster.await_serving({"n2"});

  cluster.start("n3");
  await_trouble(cluster, "n3", "n2 belongs to another cluster");
  for (const std::string name : {"n1", "n3"}) {
    wipe_host(cluster, name);
    cluster.start(name);
  }
  cluster.await_serving({"n1", "n2", "n3"});
  CHECK(cluster.commands("n1") == Names{"precious"});
}

}  // namespace warren::test
