// Gathers the reports of bridges from the nodes that run them.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "server/bridges/host/runner.hpp"
#include "server/queue/node_rpc.hpp"

namespace warren::server::bridges {

// Answers the surveys of this node and of others. Call it before the node starts.
void serve_reports(NodeRpc& rpc, Executor& executor, std::deque<Runner>& runners);

// By node, and then by bridge. A node that does not answer in time is left out.
using Survey = std::map<NodeId, std::map<BridgeKey, Report>>;

// `done` runs on `executor`.
void survey(NodeRpc& rpc, const std::set<NodeId>& nodes, Executor& executor, std::function<void(const Survey&)> done);

}  // namespace warren::server::bridges
