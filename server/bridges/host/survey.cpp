#include "server/bridges/host/survey.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "base/wire.hpp"

namespace warren::server::bridges {
namespace {

constexpr const char* reports_topic = "bridge-reports";
constexpr Duration survey_limit = 2s;

// Visits one loop after another.
void collect_reports(std::deque<Runner>& runners, std::size_t next, std::vector<Report> reports,
                     NodeRpc::Answer answer) {
  if (next == runners.size()) return answer(wire::encode(reports));
  runners[next].executor().post([&runners, next, reports = std::move(reports), answer = std::move(answer)]() mutable {
    for (Report& report : runners[next].report()) reports.push_back(std::move(report));
    collect_reports(runners, next + 1, std::move(reports), std::move(answer));
  });
}

}  // namespace

void serve_reports(NodeRpc& rpc, Executor& executor, std::deque<Runner>& runners) {
  rpc.serve(reports_topic, executor, [&runners](NodeId, const std::string&, NodeRpc::Answer answer) {
    collect_reports(runners, 0, {}, std::move(answer));
  });
}

void survey(NodeRpc& rpc, const std::set<NodeId>& nodes, Executor& executor, std::function<void(const Survey&)> done) {
  struct Progress {
    std::size_t awaited = 0;
    std::function<void(const Survey&)> done;
    Survey found;
  };
  if (nodes.empty()) return executor.post([done = std::move(done)] { done({}); });
  const auto progress = std::make_shared<Progress>(Progress{nodes.size(), std::move(done)});
  for (const NodeId node : nodes) {
    rpc.call(node, reports_topic, {}, survey_limit, executor,
             [&rpc, node, progress](const Result<std::string>& answer) {
               if (const auto reports = answer ? rpc.read<std::vector<Report>>(node, *answer) : std::nullopt) {
                 std::map<BridgeKey, Report>& of_node = progress->found[node];
                 for (const Report& report : *reports) of_node[report.key] = report;
               }
               if (--progress->awaited == 0) progress->done(progress->found);
             });
  }
}

}  // namespace warren::server::bridges
