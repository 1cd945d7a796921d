#include <doctest/doctest.h>

#include "tests/unit/cluster_consensus/test_cluster.hpp"

namespace warren::test {
namespace {

void send_frame(TestCluster& cluster, const std::string& from, std::size_t loop, const std::string& to,
                const std::string& text) {
  cluster.process(from).cluster->connections(loop).send(cluster.id(to), {}, [&](wire::Writer& out) { out(text); });
}

int outbound_opened(TestCluster& cluster, const std::string& from, std::size_t loop, const std::string& to) {
  return cluster.process(from).handlers.at(loop).outbound_opened[cluster.id(to)];
}

Names texts_on(TestCluster& cluster, const std::string& name, std::size_t loop) {
  Names texts;
  for (const std::string& frame : cluster.process(name).handlers.at(loop).frames) {
    texts.push_back(wire::decode<std::string>(frame).value_or("?"));
  }
  return texts;
}

}  // namespace

TEST_CASE("frames from loop i arrive whole and in order on loop i modulo the receiver's count") {
  TestCluster cluster(2);
  cluster.host("n1").loops = 3;
  cluster.found();
  cluster.time.run_for(20ms);
  const Names sent{"small", "", std::string(1'000'000, 'x'), "last"};

  for (const std::string& text : sent) send_frame(cluster, "n1", 2, "n2", text);
  send_frame(cluster, "n1", 1, "n2", "odd");
  cluster.time.run_for(50ms);

  CHECK((texts_on(cluster, "n2", 0) == sent));
  CHECK(texts_on(cluster, "n2", 1) == Names{"odd"});
  CHECK(cluster.process("n2").handlers[0].inbound_opened[cluster.id("n1")] == 2);
}

TEST_CASE("whichever connection breaks, it is reopened at once and any gap is announced") {
  TestCluster cluster(2);
  cluster.host("n1").loops = cluster.host("n2").loops = 1;
  cluster.found();
  cluster.time.run_for(20ms);

  int gaps = 0;
  for (int i = 0; i < 30; ++i) {
    const int opened = outbound_opened(cluster, "n1", 0, "n2");
    const std::size_t received = texts_on(cluster, "n2", 0).size();
    send_frame(cluster, "n1", 0, "n2", "frame");
    cluster.network.reset_one("n1", "n2");
    cluster.time.run_for(10ms);

    const bool lost = texts_on(cluster, "n2", 0).size() == received;
    CHECK(lost == (outbound_opened(cluster, "n1", 0, "n2") > opened));
    gaps += lost ? 1 : 0;
  }
  CHECK(gaps > 0);
  CHECK(cluster.process("n2").handlers[0].inbound_opened[cluster.id("n1")] == gaps + 1);
}

TEST_CASE("an unreachable peer's data links are dropped with what they held, and reopened when it is back") {
  TestCluster cluster(3);
  cluster.found();
  cluster.time.run_for(20ms);
  cluster.network.isolate("n3");
  cluster.await([&] { return !cluster.view("n1")->reaches(cluster.id("n3")); });
  send_frame(cluster, "n1", 0, "n3", "into the void");

  cluster.network.mend_all();
  cluster.await([&] { return cluster.view("n1")->reaches(cluster.id("n3")); });
  CHECK(cluster.await([&] { return outbound_opened(cluster, "n1", 0, "n3") == 2; }) < 10ms);
  send_frame(cluster, "n1", 0, "n3", "hello again");
  cluster.time.run_for(10ms);

  CHECK(texts_on(cluster, "n3", 0) == Names{"hello again"});
}

}  // namespace warren::test
