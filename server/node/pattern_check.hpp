// Keeps a pattern out of the catalog unless every member that is up can compile it. Members whose PCRE2 is of this
// node's version are not asked, so in most clusters nothing is sent.
#pragma once

#include <string>
#include <vector>

#include "cluster/consensus/consensus.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::server {

class PatternCheck {
 public:
  // Construct it before the node starts. It answers the other nodes on `executor`.
  PatternCheck(NodeRpc& rpc, const cluster::Consensus& consensus, Executor& executor);

  // On `home`, which may be any executor. It completes there, and before it returns if there is nobody to ask.
  void run(const std::vector<std::string>& patterns, Executor& home, const Completion<>& done) const;

 private:
  NodeRpc& rpc_;
  const cluster::Consensus& consensus_;
};

}  // namespace warren::server
