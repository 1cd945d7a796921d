// Counts connections and channels by vhost and by user, for the limits that hold across the cluster. There is one on
// each node, and any thread may call it. The other nodes are asked only when a limit is set.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "base/executor.hpp"
#include "cluster/consensus/consensus.hpp"
#include "server/queue/calls.hpp"

namespace warren::server::amqp {

class Census {
 public:
  // These travel between nodes: add at the end.
  enum class Kind : std::uint8_t { NodeConnections, VhostConnections, UserConnections, UserChannels };
  using Subject = std::pair<Kind, std::string>;

  // Construct it before the node starts. It answers the other nodes on `executor`.
  Census(Calls& calls, const cluster::Consensus& consensus, Executor& executor);

  void add(const Subject& subject);
  void remove(const Subject& subject);
  std::uint64_t count_here(const Subject& subject) const;

  // Completes on `executor`. A node that does not answer counts for nothing.
  void count_everywhere(const Subject& subject, Executor& executor, std::function<void(std::uint64_t)> done);

 private:
  Calls& calls_;
  const cluster::Consensus& consensus_;
  mutable std::mutex mutex_;
  std::map<Subject, std::uint64_t> counts_;
};

}  // namespace warren::server::amqp
