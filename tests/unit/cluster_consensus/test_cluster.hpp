// Whole cluster members on virtual time, with a state machine that records each command.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "cluster/consensus/cluster.hpp"
#include "tests/support/memory_raft_store.hpp"
#include "tests/support/virtual_network.hpp"

namespace warren::test {

using Names = std::vector<std::string>;

// Answers each command with its position. To one that begins with "count", the leader adds how many came before.
struct CommandList final : cluster::StateMachine {
  std::vector<cluster::TableSchema> schema() const override { return {{"commands", {"position", "command"}}}; }
  void restore(const cluster::TableReader& read_table, const std::vector<cluster::Member>& roster,
               FeatureLevel level) override;
  Result<std::string> apply(std::string_view command, WallTime time, cluster::RowWriter& rows) override;
  void apply_members(const std::vector<cluster::Member>& roster, WallTime time, cluster::RowWriter& rows) override;
  Result<cluster::Dependence> dependence(std::string_view command) const override;
  std::string decide(std::string_view command) const override;
  void apply_level(FeatureLevel /*level*/, WallTime /*time*/, cluster::RowWriter& /*rows*/) override {}
  void applied() override { unannounced = false; }

  Names commands;
  std::vector<cluster::Member> members;
  int restores = 0;
  bool unannounced = false;
};

struct FrameList final : cluster::DataConnectionHandler {
  void on_frame(NodeId /*from*/, Bytes frame, std::span<const wire::Borrowed> /*payloads*/) override {
    frames.emplace_back(frame.view());
  }
  void on_outbound_opened(NodeId peer) override { ++outbound_opened[peer]; }
  void on_inbound_opened(NodeId peer) override { ++inbound_opened[peer]; }

  Names frames;
  std::map<NodeId, int> outbound_opened;
  std::map<NodeId, int> inbound_opened;
};

struct TestProcess {
  explicit TestProcess(VirtualTime& time) : control(time), consensus(time), snapshots(time) {}

  VirtualExecutor control;
  VirtualExecutor consensus;
  VirtualExecutor snapshots;
  std::vector<std::unique_ptr<VirtualExecutor>> loops;
  std::vector<FrameList> handlers;
  CommandList machine;
  std::vector<cluster::ClusterViewPtr> views;
  std::optional<Error> fatal;
  std::unique_ptr<cluster::Cluster> cluster;
};

struct TestHost {
  cluster::ClusterConfig config;
  std::size_t loops = 2;
  MemoryRaftStore store;
  std::unique_ptr<TestProcess> process;
};

template <class T>
using Answer = std::shared_ptr<std::optional<Result<T>>>;

class TestCluster {
 public:
  // Configures n1, n2... as founders, and starts none.
  explicit TestCluster(int founders, std::uint64_t seed = 1, VirtualNetwork::Options options = {});

  VirtualTime time;
  VirtualNetwork network;

  // A host that is not a founder is configured to join through n1.
  TestHost& host(const std::string& name);
  TestProcess& process(const std::string& name) { return *host(name).process; }
  cluster::Consensus& consensus(const std::string& name) { return process(name).cluster->consensus(); }
  cluster::ClusterViewPtr view(const std::string& name) { return consensus(name).view(); }
  NodeId id(const std::string& name) { return view(name)->self; }
  const Names& commands(const std::string& name) { return process(name).machine.commands; }

  Result<> try_start(const std::string& name);
  void start(const std::string& name);
  void found();  // Starts the founders and waits until they serve.
  void kill(const std::string& name) { host(name).process.reset(); }
  void freeze(const std::string& name);
  void thaw(const std::string& name);

  Names running() const;
  Names others(const std::string& name) const;
  std::string leader();
  std::string follower() { return others(leader()).front(); }
  bool serving(const std::string& name) { return view(name)->service == cluster::Service::Serving; }
  bool seen_available(const std::string& by, const std::string& name);

  // Whether these serve, and each sees just these as available.
  bool serve(const Names& names);
  bool always_served_since_ready(const std::string& name);

  // Fails the test unless the condition comes true. Returns how long it took.
  Duration await(const std::function<bool()>& condition, Duration limit = 20s);
  Duration await_serving(const Names& names) {
    return await([&] { return serve(names); });
  }

  // An answer to AppliedEverywhere is checked against every node that serves at that moment.
  Answer<std::string> submit(const std::string& name, const std::string& command,
                             cluster::AnswerWhen when = cluster::AnswerWhen::AppliedEverywhere);
  Duration commit(const std::string& name, const std::string& command,
                  cluster::AnswerWhen when = cluster::AnswerWhen::AppliedEverywhere);
  Result<> call(const std::function<void(Completion<>)>& request);

 private:
  void check_applied_by_all_serving(const std::string& command);

  Random random_;
  std::vector<cluster::Founder> founders_;
  std::map<std::string, TestHost> hosts_;
};

}  // namespace warren::test
