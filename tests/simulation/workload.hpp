// Applications that publish, consume, declare and delete at random on every node, for as long as it lives.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

class Workload {
 public:
  // `lasting` are mirrored queues that nobody deletes. The others come and go, and are named "passing N".
  Workload(SimulatedCluster& cluster, std::uint64_t seed, std::vector<QueueId> lasting, std::vector<QueueId> others);

  // Stops acting, waits for the answers that clients are owed, and closes them.
  void finish();

  const std::vector<QueueId>& queues() const { return queues_; }

 private:
  void tick();
  void act(Client& client);
  void publish(Client& client);
  void declare(SimulatedNode& node);
  void remove(Client& client);
  void check_everywhere(QueueId queue, bool exists);
  void check_answers();
  QueueId any_queue() { return queues_[random_.below(queues_.size())]; }

  SimulatedCluster& cluster_;
  Random random_;
  std::vector<QueueId> lasting_;
  std::vector<QueueId> queues_;
  std::vector<QueueId> passing_;
  std::map<std::string, Client*> clients_;  // By node.
  std::uint64_t settle_one_in_;
  std::uint64_t last_number_ = 0;
  bool acting_ = true;
  Lifetime lifetime_;
};

}  // namespace warren::test
