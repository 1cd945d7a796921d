// Carries out the planner's decisions. Every node has one, and it acts while that node leads Raft. It looks at a
// queue only when the queue or a member changes, so an idle cluster costs it nothing.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/executor.hpp"
#include "cluster/consensus/consensus.hpp"
#include "cluster/placement/planner.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server {

class Supervisor {
 public:
  // Subscribes to the catalog, so make it before consensus starts. It lives on `executor`.
  Supervisor(Executor& executor, Metadata& metadata, cluster::Consensus& consensus,
             cluster::AbsenceTimeouts timeouts = {});

  // Any thread may call this.
  void on_view_changed();

 private:
  struct Proposal {
    QueuePtr queue;  // As it was planned.
    cluster::Placement next;
  };
  struct PlanningPass {
    ChangePlacements changes;
    std::map<std::string, DeleteQueues> deletions;  // By reason.
  };

  void on_catalog_changed(const Changes& changes);
  void review();
  void stand_down();
  cluster::Roster take_roster(const Catalog& catalog, const cluster::ClusterView& view);
  void on_roster_changed(const Catalog& catalog);
  void continue_changes(const Catalog& catalog);
  void time_absences(cluster::Roster& roster);
  void forget_applied(const Catalog& catalog);
  void sweep(const Catalog& catalog);
  PlanningPass plan_pass(const Catalog& catalog, const cluster::Roster& roster);
  void propose(Command command, std::vector<QueueId> queues);

  Executor& executor_;
  Metadata& metadata_;
  cluster::Consensus& consensus_;
  cluster::AbsenceTimeouts timeouts_;

  std::shared_ptr<std::atomic<bool>> leads_ = std::make_shared<std::atomic<bool>>();  // The consensus thread reads it.
  std::vector<cluster::Candidate> last_roster_;
  std::map<NodeId, TimePoint> absent_since_;
  std::optional<TimePoint> next_moment_;  // When an absence next grows long enough to change a plan.
  bool review_all_ = true;
  bool continuing_ = false;
  std::set<QueueId> to_review_;
  std::optional<QueueId> sweep_from_;  // While all queues are being reviewed: those from here on are yet to be added.
  std::map<QueueId, Proposal> proposed_;

  Deferred review_;
  Timer absence_timer_;
  Timer retry_timer_;
  Lifetime lifetime_;
  Task wake_;  // Made on the executor, so that other threads need only copy it.
};

}  // namespace warren::server
