// What the masters and mirrors of one event loop need of it. Nothing here calls back from inside a call.
#pragma once

#include <string>

#include "base/executor.hpp"
#include "cluster/consensus/cluster_view.hpp"
#include "cluster/mirroring/catch_up_slots.hpp"
#include "cluster/mirroring/protocol.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

class MirroringContext {
 public:
  virtual ~MirroringContext() = default;

  virtual Executor& executor() = 0;
  virtual const ClusterView& view() const = 0;
  virtual CatchUpSlots& catch_up_slots() = 0;
  virtual IdListFormat id_list_format() const = 0;

  virtual void send(NodeId to, QueueId queue, ToMirror message) = 0;
  virtual void send(NodeId to, QueueId queue, ToMaster message) = 0;
  virtual bool congested(NodeId to) const = 0;
  virtual bool has_disk_alarm(NodeId node) const = 0;

  // Saves messages for an operator before they are discarded. The replica must hold them until `done` is called.
  virtual void set_aside(QueueId queue, const Replica& replica, IdSet ids, const std::string& reason, Task done) = 0;

  // `done` does not say whether the change took effect: the placement does. After a failure it comes with a delay,
  // so that the caller may try again at once.
  virtual void propose(PlacementChange change, Task done) = 0;
};

}  // namespace warren::cluster
