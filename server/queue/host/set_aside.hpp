// Has the store set aside the messages that an event loop is about to discard, and records an event that says where
// they are.
#pragma once

#include <string>

#include "cluster/storage/replica.hpp"
#include "server/queue/loop_context.hpp"

namespace warren::server {

class SetAside {
 public:
  SetAside(LoopContext& context, cluster::ReplicaStore& store) : context_(context), store_(store) {}

  // The replica must hold `ids` until `done` is called. `reason` continues the words "they were discarded because".
  void save(QueueId queue, const cluster::Replica& replica, cluster::IdSet ids, const std::string& reason, Task done);

 private:
  std::string name_of(QueueId queue) const;
  void record(const std::string& text);

  LoopContext& context_;
  cluster::ReplicaStore& store_;
  Lifetime lifetime_;
};

}  // namespace warren::server
