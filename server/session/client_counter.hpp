// Counts what a node's clients have open, for the questions that span the cluster, such as a vhost's connection limit.
// There is one on each node, and any thread may call it. Nothing travels between nodes until someone asks.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "base/executor.hpp"
#include "cluster/consensus/consensus.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::server::session {

class ClientCounter {
 public:
  // These travel between nodes: add at the end.
  enum class Kind : std::uint8_t { NodeConnections, VhostConnections, UserConnections, UserChannels, ReplyConsumers };
  friend constexpr auto last_values(Kind /*any*/) { return std::array{Kind::ReplyConsumers}; }
  using Subject = std::pair<Kind, std::string>;

  // Construct it before the node starts. It answers the other nodes on `executor`.
  ClientCounter(NodeRpc& rpc, const cluster::Consensus& consensus, Executor& executor);

  // Counts as one for as long as it lives.
  class Entry {
   public:
    Entry(ClientCounter& counter, Subject subject);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    const Subject& subject() const { return subject_; }

   private:
    ClientCounter& counter_;
    Subject subject_;
  };

  std::uint64_t count_here(const Subject& subject) const;

  // Completes on `executor`, and never fails: a node that does not answer counts for nothing.
  void count_everywhere(const Subject& subject, Executor& executor, Completion<std::uint64_t> done);

 private:
  NodeRpc& rpc_;
  const cluster::Consensus& consensus_;
  mutable std::mutex mutex_;
  std::map<Subject, std::uint64_t> counts_;
};

}  // namespace warren::server::session
