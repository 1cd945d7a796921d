// Runs the bridges that are placed on this node, and places all of them while this node leads Raft. It lives on a
// thread of its own, and hands each bridge to an event loop.
#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "cluster/consensus/consensus.hpp"
#include "server/bridges/host/runner.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::server::bridges {

class Host {
 public:
  struct Parts {
    Executor& executor;
    Metadata& metadata;
    cluster::Consensus& consensus;
    NodeRpc& rpc;
    std::vector<session::Registry*> loops;
    const ClientNetworks& networks;
  };

  // It subscribes to the catalog, so make it before consensus starts.
  explicit Host(const Parts& parts);

  // Any thread may call these.
  void request_review();
  void stop(Task done);

 private:
  struct Hosted {
    Definition definition;
    Epoch epoch;
    Runner* runner = nullptr;  // Null while the node that had it before is letting go.
  };

  // Another node waits for this one to stop a bridge that it now has under `epoch`.
  struct Handover {
    BridgeKey key;
    Epoch epoch;
    NodeRpc::Answer answer;
  };

  void review();
  void update_definitions();
  void place(const Catalog& catalog, const cluster::ClusterView& view);
  void stop_unwanted(const Catalog& catalog, const cluster::ClusterView& view);
  void start_wanted(const Catalog& catalog, const cluster::ClusterView& view);
  bool may_run(const BridgePlacement& placement, const cluster::ClusterView& view) const;
  void run(const BridgeKey& key, Epoch epoch);
  void answer_handovers(const Catalog& catalog);

  Executor& executor_;
  Metadata& metadata_;
  cluster::Consensus& consensus_;
  NodeRpc& rpc_;
  std::deque<Runner> runners_;

  DefinitionFinder finder_;
  Definitions definitions_;
  std::uint64_t definitions_version_ = 0;
  bool proposing_ = false;

  std::map<BridgeKey, Hosted> hosted_;
  std::set<BridgeKey> stopping_;
  std::vector<Handover> handovers_;
  std::size_t started_ = 0;
  bool shutting_down_ = false;
  Task on_shut_down_;

  std::atomic<bool> review_due_ = false;
  TimePoint next_review_;
  Timer review_timer_;
};

}  // namespace warren::server::bridges
