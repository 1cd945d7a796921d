// The replicas that live on one event loop. It opens and closes them as the catalog says, and hands them their
// messages. News that concerns many queues reaches those in use at once, and the others a slice at a time. A queue
// catches up with its news before it is given a message.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/catalog/changes.hpp"
#include "server/queue/host/hosted_queue.hpp"
#include "server/queue/host/mirror_requests.hpp"
#include "server/queue/host/placement_proposer.hpp"
#include "server/queue/host/queue_worklist.hpp"
#include "server/queue/host/set_aside.hpp"
#include "server/queue/queue_report.hpp"

namespace warren::server {

class QueueHost final : public QueueReporter, cluster::MirroringContext {
 public:
  // `recovered` lists the queues of every loop that have data in the store.
  QueueHost(LoopContext& context, Gateway& gateway, cluster::ReplicaStore& store, std::size_t loops,
            std::size_t queues_per_slice, const std::vector<QueueId>& recovered);

  void on(LoopMessage loop_message);
  void on(StillReopening notice);
  void on_changes(const Changes& changes);
  void on_view();
  void on_connection_reset(NodeId peer);

  // The other nodes whose disk alarm is raised. Their mirrors are not filled meanwhile.
  void on_disk_alarms(std::set<NodeId> nodes);

  // Reads the queue's replica back from the disk. One that is not here has no damage to find.
  void verify(QueueId queue, std::function<void(bool intact)> done);

  // Hands every master over, and calls `done` when none is left that could be.
  void stop(Task done);

  std::optional<QueueReport> report(QueueId queue) override;
  std::vector<QueueReport> report_changed(std::size_t most) override;
  std::size_t changed_count() const override { return changed_.size(); }

 private:
  Executor& executor() override { return context_.executor; }
  const cluster::ClusterView& view() const override { return *context_.view; }
  cluster::CatchUpSlots& catch_up_slots() override { return catch_up_slots_; }
  cluster::IdListFormat id_list_format() const override { return store_.id_list_format(); }
  void send(NodeId to, QueueId queue, cluster::ToMirror message) override;
  void send(NodeId to, QueueId queue, cluster::ToMaster message) override;
  bool congested(NodeId to) const override { return context_.transport.congested(to); }
  bool has_disk_alarm(NodeId node) const override { return disk_alarms_.contains(node); }
  void set_aside(QueueId queue, const cluster::Replica& replica, cluster::IdSet ids, const std::string& reason,
                 Task done) override;
  void propose(cluster::PlacementChange change, Task done) override;

  bool is_ours(QueueId id) const { return id.value() % loops_ == context_.index; }
  void refresh_all();
  void refresh_soon(QueueId id);
  void refresh(QueueId id);
  void review_masters();
  void review_if_urgent(QueueId id);
  void discard(QueueId id);
  std::optional<std::string> reason_to_set_aside(QueueId id, const cluster::Replica& replica) const;
  void on_role(QueueId queue);
  void on_changed(QueueId queue);
  void sleep_if_unused(HostedQueue& hosted);
  void sleep_early();
  void hold_back(LoopMessage loop_message);
  void offer_held_back(QueueId queue);
  void stop_masters();
  QueueMaster* master_of(QueueId queue);
  bool has_clients(QueueId id);
  bool is_reopening(cluster::OriginId origin) const;

  LoopContext& context_;
  cluster::ReplicaStore& store_;
  std::size_t loops_;
  std::size_t queues_per_slice_;
  std::set<QueueId> recovered_;  // Those with data in the store that have not been looked at yet.
  cluster::CatchUpSlots catch_up_slots_;
  PlacementProposer proposer_;
  MirrorRequests mirror_requests_;
  SetAside set_aside_;
  MasterParts parts_;
  std::map<QueueId, HostedQueue> queues_;
  // These two let a new view reach the masters without a visit to every queue.
  boost::unordered_flat_set<QueueId> masters_;  // Those that are awake.
  boost::unordered_flat_set<QueueId> opened_;   // Those that were asked for a link session. Some have none any more.
  QueueWorklist to_refresh_;                    // The catalog has changed them.
  QueueWorklist to_review_;                     // The view or a peer connection has changed since their masters looked.
  QueueWorklist to_triage_;                     // Those of to_review_ that may have to go ahead of their turn.
  std::size_t spare_reviews_ = 0;
  std::set<QueueId> discarding_;  // Their messages are being set aside, and a new replica must wait for that.
  std::set<NodeId> disk_alarms_;
  std::map<cluster::OriginId, TimePoint> reopening_;  // When each last said so.
  bool started_ = false;

  // Openings that came before the catalog change behind them. Their senders try again, so old ones are dropped.
  std::multimap<QueueId, std::pair<TimePoint, LoopMessage>> held_back_;
  Timer held_back_timer_;

  std::deque<QueueId> changed_;
  std::vector<QueueId> may_sleep_;
  Deferred sleep_early_;
  Task on_stopped_;
  Deferred stop_masters_;
};

}  // namespace warren::server
