#include "server/stats/alarms.hpp"

#include <doctest/doctest.h>

#include "base/log.hpp"
#include "tests/support/virtual_disk.hpp"
#include "tests/support/virtual_time.hpp"

namespace warren::server {
namespace {

// One of two nodes, whose calls go straight to the other.
class AlarmedNode final : public NodeRpc, public Resources {
 public:
  AlarmedNode(test::VirtualTime& time, NodeId id, NodeId other) : executor(time) {
    log::set_level(log::Level::Off);
    view->self = id;
    view->members.push_back({{.id = other}, true});
    alarms.emplace(AlarmSettings{},
                   AlarmSources{.executor = executor,
                                .rpc = *this,
                                .view = [this] { return view; },
                                .resources = this,
                                .files = disk,
                                .on_change = [this](const auto& alarm) { blocked = alarm ? alarm->text() : ""; },
                                .on_event = [this](const auto&, const auto& text) { events.push_back(text); }});
  }

  void serve(std::string, Executor&, Handler handler) override { handler_ = std::move(handler); }
  void call(NodeId, std::string, std::string request, Duration, Executor&, Completion<std::string>) override {
    peer->handler_(view->self, std::move(request), [](const std::string&) {});
  }
  void reject(NodeId, std::string cause) override { FAIL(cause); }
  Gauge memory() override { return {.used = needed_bytes + hoarded_bytes, .total = 1000}; }
  Gauge descriptors() override { return {}; }
  void release_memory() override { hoarded_bytes = 0; }

  test::VirtualExecutor executor;
  test::VirtualDisk disk;
  std::shared_ptr<cluster::ClusterView> view = std::make_shared<cluster::ClusterView>();
  AlarmedNode* peer = nullptr;
  std::uint64_t needed_bytes = 0;
  std::uint64_t hoarded_bytes = 0;
  std::string blocked;
  std::vector<std::string> events;
  std::optional<Alarms> alarms;

 private:
  Handler handler_;
};

struct AlarmedPair {
  AlarmedPair() {
    here.peer = &there;
    there.peer = &here;
  }

  test::VirtualTime time;
  AlarmedNode here{time, NodeId(1), NodeId(2)};
  AlarmedNode there{time, NodeId(2), NodeId(1)};
};

TEST_CASE_FIXTURE(AlarmedPair, "an alarm blocks every node for as long as its cause lasts") {
  there.needed_bytes = 700;
  time.run_for(30s);
  CHECK(here.blocked == "low on memory");
  CHECK(there.blocked == "low on memory");
  CHECK_FALSE(here.alarms->usage().memory_alarm);

  there.needed_bytes = 500;
  time.run_for(1200ms);
  CHECK(here.blocked.empty());
  CHECK(there.events == std::vector<std::string>{"memory alarm raised: 700 B used, limit 600 B",
                                                 "memory alarm cleared: 500 B used, limit 600 B"});
}

TEST_CASE_FIXTURE(AlarmedPair, "an alarm ends with the node that raised it") {
  there.disk.set_capacity(4096);
  there.disk.create("filler")->write(0, std::string(4000, 'x'));
  time.run_for(1s);
  REQUIRE(here.blocked == "low on disk");
  there.executor.stop();

  SUBCASE("at once if it is known to be gone") {
    here.view->members.front().reachable = false;
    time.run_for(200ms);
  }
  SUBCASE("and soon if it only falls silent") { time.run_for(5s); }
  CHECK(here.blocked.empty());
}

TEST_CASE_FIXTURE(AlarmedPair, "memory that the allocator merely keeps raises no alarm") {
  there.hoarded_bytes = 900;
  time.run_for(5s);
  CHECK(there.events.empty());
}

}  // namespace
}  // namespace warren::server
