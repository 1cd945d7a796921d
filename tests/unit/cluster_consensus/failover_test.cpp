#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

using cluster::AnswerWhen;
using cluster::Service;

using Fault = std::function<void(TestCluster&, const std::string&)>;

// Returns the longest time for the survivors to call the victim unavailable and commit a command.
Duration longest_failover(const Fault& fault) {
  Duration longest{};
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    CAPTURE(seed);
    TestCluster cluster(3, seed);
    cluster.found();
    cluster.time.run_for(Milliseconds(300 + 17 * seed));
    const std::string victim = seed % 3 == 0 ? cluster.follower() : cluster.leader();
    const Names survivors = cluster.others(victim);

    fault(cluster, victim);
    const Duration noticed = cluster.await_serving(survivors);
    longest = std::max(longest, noticed + cluster.commit(survivors[0], "promote", AnswerWhen::AppliedHere));

    cluster.time.run_for(3s);
    for (const std::string& name : survivors) {
      CHECK(cluster.always_served_since_ready(name));
      const auto& views = cluster.process(name).views;
      const auto both_available = [&](const cluster::ClusterViewPtr& view) {
        return std::ranges::all_of(survivors,
                                   [&](auto& each) { return view->find(each) && view->find(each)->available; });
      };
      CHECK(std::all_of(std::ranges::find_if(views, both_available), views.end(), both_available));
    }
  }
  return longest;
}

}  // namespace

TEST_CASE("no client is paused when Raft's connections are silently dropped while heartbeats pass") {
  TestCluster cluster(3);
  cluster.found();
  cluster.time.run_for(1s);
  std::string victim;
  SUBCASE("a follower's") { victim = cluster.follower(); }
  SUBCASE("the leader's") { victim = cluster.leader(); }

  cluster.network.forget_connections_of(cluster.process(victim).consensus);
  cluster.time.run_for(5s);

  CHECK(cluster.commit(victim, "declare") < 10ms);
  for (const std::string& name : cluster.running()) CHECK(cluster.always_served_since_ready(name));
}

TEST_CASE("a killed node is replaced within a few round trips, whether or not it led") {
  CHECK(longest_failover([](TestCluster& cluster, const std::string& name) { cluster.kill(name); }) < 20ms);
}

TEST_CASE("a silent node is replaced in little over a second, and the survivors never pause") {
  Fault fault;
  SUBCASE("frozen") {
    fault = [](TestCluster& cluster, const std::string& name) { cluster.freeze(name); };
  }
  SUBCASE("isolated") {
    fault = [](TestCluster& cluster, const std::string& name) { cluster.network.isolate(name); };
  }
  SUBCASE("with a stuck disk") {
    fault = [](TestCluster& cluster, const std::string& name) { cluster.process(name).consensus.freeze(); };
  }
  SUBCASE("deaf") {
    fault = [](TestCluster& cluster, const std::string& name) {
      for (const std::string& other : cluster.others(name)) cluster.network.cut_one_way(other, name);
    };
  }
  CHECK(longest_failover(fault) < 1500ms);
}

TEST_CASE("a node with a stuck message store is unavailable until the store recovers") {
  TestCluster cluster(3);
  cluster.found();
  const std::string victim = cluster.leader();

  cluster.consensus(victim).report_store_trouble(true);
  CHECK(cluster.await_serving(cluster.others(victim)) < 20ms);
  cluster.await([&] { return cluster.view(victim)->service == Service::Paused; });
  CHECK(cluster.view(victim)->trouble.find("check its disk") != std::string::npos);

  cluster.consensus(victim).report_store_trouble(false);
  cluster.await_serving(cluster.running());
}

TEST_CASE("a commit that takes half a second is no failure") {
  TestCluster cluster(3);
  cluster.found();
  const std::string leader = cluster.leader();
  const std::size_t views = cluster.process(cluster.follower()).views.size();

  cluster.process(leader).consensus.freeze();
  cluster.time.run_for(600ms);
  cluster.process(leader).consensus.thaw();
  cluster.time.run_for(3s);

  CHECK(cluster.process(cluster.follower()).views.size() == views);
}

TEST_CASE("nodes that were all starved at once blame nobody") {
  TestCluster cluster(3);
  cluster.found();
  cluster.time.run_for(300ms);
  std::map<std::string, cluster::ClusterViewPtr> before;
  for (const std::string& name : cluster.running()) before[name] = cluster.view(name);

  for (const std::string& name : cluster.running()) cluster.freeze(name);
  cluster.time.run_for(1800ms);
  for (const std::string& name : cluster.running()) cluster.thaw(name);
  cluster.time.run_for(3s);

  for (const std::string& name : cluster.running()) CHECK(cluster.view(name) == before[name]);
}

TEST_CASE("a thawed node knows at once that its lease has lapsed, and rejoins without closing its clients") {
  TestCluster cluster(3);
  cluster.found();
  const std::string victim = cluster.leader();
  cluster.freeze(victim);
  cluster.commit(cluster.others(victim)[0], "declare");
  cluster.time.run_for(10s);
  CHECK_FALSE(cluster.consensus(victim).serving(cluster.time.now()));

  cluster.thaw(victim);
  CHECK(cluster.await_serving(cluster.running()) < 500ms);
  cluster.await([&] { return cluster.consensus(victim).serving(cluster.time.now()); });
  CHECK(cluster.commands(victim) == Names{"declare"});
  for (const auto& view : cluster.process(victim).views) CHECK(view->service != Service::Out);
}

TEST_CASE("a node without a majority pauses, goes out of service, says why, and heals by itself") {
  TestCluster cluster(3);
  cluster.found();
  cluster.network.isolate("n1");
  const auto answer = cluster.submit("n1", "in the dark");

  CHECK(cluster.await([&] { return cluster.view("n1")->service == Service::Paused; }) < 1300ms);
  CHECK_FALSE(cluster.consensus("n1").serving(cluster.time.now()));
  const Duration paused = cluster.await([&] { return cluster.view("n1")->service == Service::Out; });
  CHECK((paused >= 5s && paused < 5200ms));
  CHECK(cluster.view("n1")->trouble.find("cannot reach n2 or n3") != std::string::npos);
  cluster.await([&] { return answer->has_value(); });
  CHECK(answer->value().error().code == ErrorCode::Unavailable);

  cluster.network.mend_all();
  CHECK(cluster.await_serving(cluster.running()) < 3s);
  cluster.commit("n1", "in the light");
}

TEST_CASE("a bridge settles on one pair with the middle node, which never pauses") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    TestCluster cluster(3, seed);
    cluster.found();
    const std::string middle = seed % 2 == 0 ? cluster.leader() : cluster.follower();
    const Names ends = cluster.others(middle);

    cluster.network.cut(ends[0], ends[1]);
    const auto one_end = [&] {
      return cluster.seen_available(middle, ends[0]) != cluster.seen_available(middle, ends[1]);
    };
    CHECK(cluster.await(one_end) < 1500ms);
    cluster.time.run_for(500ms);
    const cluster::ClusterViewPtr settled = cluster.view(middle);
    cluster.time.run_for(8s);

    CHECK(cluster.view(middle) == settled);
    CHECK(cluster.always_served_since_ready(middle));
    const bool first_stays = cluster.seen_available(middle, ends[0]);
    CHECK(cluster.always_served_since_ready(ends[first_stays ? 0 : 1]));
    CHECK(cluster.view(ends[first_stays ? 1 : 0])->service == Service::Out);
    CHECK(cluster.commit(middle, "declare") < 10ms);

    cluster.network.mend_all();
    cluster.await_serving(cluster.running());
  }
}

TEST_CASE("connections that are reset and reopened are no failure") {
  TestCluster cluster(3);
  cluster.found();
  const std::string leader = cluster.leader();
  const std::string follower = cluster.follower();
  cluster.time.run_for(300ms);
  const cluster::ClusterViewPtr before = cluster.view(leader);

  for (int i = 0; i < 5; ++i) {
    const auto answer = cluster.submit(follower, std::to_string(i));
    cluster.time.run_for(i * 300us);
    CHECK(cluster.network.reset(leader, follower) > 0);
    CHECK(cluster.await([&] { return answer->has_value(); }) < 300ms);
    cluster.time.run_for(20ms);
  }
  CHECK(cluster.view(leader) == before);
  CHECK(cluster.commands(leader) == Names{"0", "1", "2", "3", "4"});
}

TEST_CASE("a leader that stops in good order hands over, and nobody waits for its lease") {
  TestCluster cluster(3);
  cluster.found();
  const std::string leader = cluster.leader();
  const Names rest = cluster.others(leader);
  const auto in_flight = cluster.submit(rest[0], "during");

  const TimePoint began = cluster.time.now();
  CHECK(cluster.call([&](Completion<> done) { cluster.consensus(leader).prepare_to_stop(std::move(done)); }));
  CHECK(cluster.view(leader)->leader != cluster.id(leader));
  CHECK(cluster.view(rest[0])->find(leader)->stopping);
  cluster.kill(leader);
  cluster.commit(rest[1], "after");
  cluster.await([&] { return in_flight->has_value(); });

  CHECK(cluster.time.now() - began < 30ms);
  CHECK(cluster.commands(rest[0]).size() == 2);
}

TEST_CASE("any two of three nodes serve after a full stop") {
  for (const std::string absent : {"n1", "n2", "n3"}) {
    TestCluster cluster(3);
    cluster.found();
    cluster.commit("n2", "before");
    for (const std::string& name : cluster.running()) {
      cluster.kill(name);
      cluster.host(name).store.cut_power();
    }
    for (const std::string name : {"n1", "n2", "n3"}) {
      if (name != absent) cluster.start(name);
    }
    CHECK(cluster.await_serving(cluster.running()) < 500ms);
    for (const std::string& name : cluster.running()) CHECK(cluster.commands(name) == Names{"before"});
  }
}

TEST_CASE("a node whose store fails says so once, and the others carry on") {
  TestCluster cluster(3);
  cluster.found();
  const std::string victim = cluster.leader();
  const Names rest = cluster.others(victim);
  cluster.host(victim).store.fail_writes(true);

  cluster.commit(rest[0], "declare");

  CHECK(cluster.process(victim).fatal.value_or(Error{}).code == ErrorCode::Io);
  CHECK(cluster.view(victim)->service == Service::Out);
  cluster.await_serving(rest);
}

}  // namespace warren::test
