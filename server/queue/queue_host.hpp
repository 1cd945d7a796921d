// The replicas that live on one event loop. It opens and closes them as the catalog says, and hands them their parcels.
#pragma once

#include <list>
#include <map>
#include <vector>

#include "server/catalog/changes.hpp"
#include "server/queue/hosted_queue.hpp"
#include "server/queue/placement_proposer.hpp"
#include "server/queue/queue_report.hpp"

namespace warren::server {

class QueueHost final : public QueueReporter, cluster::Surroundings {
 public:
  // `recovered` lists the queues of every loop that have data in the store.
  QueueHost(LoopContext& context, Gateway& gateway, cluster::ReplicaStore& store, std::size_t loops,
            std::vector<QueueId> recovered);

  void on(Parcel parcel);
  void on_changes(const Changes& changes);
  void on_view();
  void on_link_reset(NodeId peer);

  // Hands every master over, and calls `done` when none is left that could be.
  void stop(Task done);

  std::optional<QueueReport> report(QueueId queue) override;
  std::vector<QueueReport> report_changed() override;

 private:
  Executor& executor() override { return context_.executor; }
  const cluster::ClusterView& view() const override { return *context_.view; }
  cluster::CatchUpSlots& catch_up_slots() override { return catch_up_slots_; }
  void send(NodeId to, QueueId queue, cluster::ToMirror message) override;
  void send(NodeId to, QueueId queue, cluster::ToMaster message) override;
  bool congested(NodeId to) const override { return context_.courier.congested(to); }
  void propose(cluster::PlacementChange change, Task done) override;

  void refresh_all();
  void refresh(QueueId id);
  void on_role(QueueId queue);
  void hold_back(Parcel parcel);
  void offer_held_back(QueueId queue);
  void stop_masters();
  QueueMaster* master_of(QueueId queue);

  LoopContext& context_;
  cluster::ReplicaStore& store_;
  std::size_t loops_;
  std::vector<QueueId> recovered_;
  cluster::CatchUpSlots catch_up_slots_;
  PlacementProposer proposer_;
  MasterParts parts_;
  std::map<QueueId, HostedQueue> queues_;
  bool started_ = false;

  // Openings that came before the catalog change behind them. Their senders try again, so old ones are dropped.
  std::multimap<QueueId, std::pair<TimePoint, Parcel>> held_back_;
  Timer held_back_timer_;

  std::vector<QueueId> changed_;
  Task on_stopped_;
  Deferred stop_masters_;
};

}  // namespace warren::server
