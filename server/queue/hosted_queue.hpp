// This node's replica of one queue, in whichever role the placement gives it.
#pragma once

#include <memory>
#include <optional>

#include "cluster/mirroring/mirror.hpp"
#include "server/queue/queue_master.hpp"

namespace warren::server {

class HostedQueue final : cluster::ReplicaObserver {
 public:
  // `on_role` is called when it has begun or ceased to lead, or to follow.
  HostedQueue(const MasterParts& parts, QueuePtr queue, std::unique_ptr<cluster::Replica> replica, Task on_role);
  ~HostedQueue() override;

  void on_queue(QueuePtr queue);

  // Whether a parcel that opens a stream or a session has come before this node is ready for it.
  bool too_early_for(const Parcel& parcel) const;
  void on(Parcel parcel);

  const Queue& queue() const { return *queue_; }
  QueueMaster* master() { return master_.get(); }

 private:
  void on_secured() override;
  void on_damaged(const cluster::IdSet& lost) override;
  void take_role();
  void start_leading();
  void correct_placement();

  const MasterParts& parts_;
  QueuePtr queue_;
  std::unique_ptr<cluster::Replica> replica_;
  Task on_role_;

  std::unique_ptr<cluster::Mirror> mirror_;
  std::unique_ptr<QueueMaster> master_;
  Epoch led_in_;  // A node never starts to lead twice in one epoch, since it would reuse message ids.
  std::string memo_;
  bool correcting_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::server
