#include "server/operations/copy_check.hpp"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <vector>

#include "server/catalog/checks.hpp"
#include "server/catalog/last_copies.hpp"

namespace warren::server {
namespace {

constexpr const char* copy_check_topic = "copies.verify";
constexpr Duration copy_check_timeout = 25s;  // Less than HTTP clients tend to wait.

// The answer is the first queue whose replica is damaged, or zero.
void verify_each(const std::shared_ptr<std::vector<QueueId>>& queues, const VerifyReplica& verify,
                 const NodeRpc::Answer& answer) {
  if (queues->empty()) return answer(wire::encode(QueueId()));
  verify(queues->back(), [queues, verify, answer](bool intact) {
    if (!intact) return answer(wire::encode(queues->back()));
    queues->pop_back();
    verify_each(queues, verify, answer);
  });
}

// By node, the queues of which it would hold the only complete copy.
std::map<NodeId, std::vector<QueueId>> sole_copies_without(const Catalog& catalog, NodeId leaving) {
  std::map<NodeId, std::vector<QueueId>> by_holder;
  for (const auto& [id, queue] : catalog.queues) {
    std::vector<NodeId> complete = complete_copies(queue->placement);
    if (queue->durable && std::erase(complete, leaving) > 0 && complete.size() == 1)
      by_holder[complete[0]].push_back(id);
  }
  return by_holder;
}

Result<> judge_copies(const Catalog& catalog, NodeId holder, NodeId leaving, std::optional<QueueId> damaged) {
  if (!damaged) {
    return Error{
        ErrorCode::PreconditionFailed,
        fmt::format("{} would hold the only copy of some queues, and has not read them back in time. Take them "
                    "off {} with a policy first, or accept the risk of losing messages.",
                    catalog.node_name(holder), catalog.node_name(leaving))};
  }
  const QueuePtr queue = catalog.queue(*damaged);
  if (!queue) return {};
  return Error{
      ErrorCode::PreconditionFailed,
      fmt::format("the copy of {} on {} is damaged, and {} has the other. Let it run until the queue is in sync "
                  "again, or accept the loss of those messages.",
                  describe(Resource::Queue, queue->vhost, queue->name), catalog.node_name(holder),
                  catalog.node_name(leaving))};
}

}  // namespace

void serve_copy_checks(NodeRpc& rpc, Executor& executor, VerifyReplica verify) {
  rpc.serve(copy_check_topic, executor,
            [&rpc, verify = std::move(verify)](NodeId from, const std::string& request, const NodeRpc::Answer& answer) {
              auto queues = rpc.read<std::vector<QueueId>>(from, request);
              if (queues) verify_each(std::make_shared<std::vector<QueueId>>(*std::move(queues)), verify, answer);
            });
}

void check_remaining_copies(NodeRpc& rpc, const Metadata& metadata, const cluster::ClusterView& view, NodeId leaving,
                            Executor& home, const Completion<>& done) {
  auto by_holder = sole_copies_without(*metadata.read(), leaving);
  std::erase_if(by_holder, [&](const auto& entry) { return !view.reaches(entry.first); });
  if (by_holder.empty() || view.level < feature::absent_copies) return home.post([done] { done({}); });

  const auto unanswered = std::make_shared<std::size_t>(by_holder.size());
  const auto outcome = std::make_shared<Result<>>();
  for (const auto& [holder, queues] : by_holder) {
    rpc.call(holder, copy_check_topic, wire::encode(queues), copy_check_timeout, home,
             [=, &rpc, &metadata, holder = holder](const Result<std::string>& answer) {
               const auto damaged = answer ? rpc.read<QueueId>(holder, *answer) : std::nullopt;
               if (*outcome) *outcome = judge_copies(*metadata.read(), holder, leaving, damaged);
               if (--*unanswered == 0) done(*outcome);
             });
  }
}

}  // namespace warren::server
