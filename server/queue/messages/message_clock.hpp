// The ClusterClock as one master uses it, to tell how long a message has been in its queue.
#pragma once

#include <algorithm>

#include "cluster/storage/message.hpp"
#include "server/queue/loop_context.hpp"

namespace warren::server {

class MessageClock {
 public:
  MessageClock(const LoopContext& context, Epoch epoch) : context_(context), epoch_(epoch), took_over_at_(now()) {}

  WallTime now() const { return context_.clock.now(context_.executor); }

  // An earlier master's message arrived before this master took over, whatever time it bears. So if the time has
  // gone back, as it can when every node restarts, the message does not wait for the time to catch up.
  WallTime arrival_of(const cluster::Message& message) const {
    return message.id.epoch && message.id.epoch < epoch_ ? std::min(message.enqueued_at, took_over_at_)
                                                         : message.enqueued_at;
  }

  // The same moment by this node's wall clock, for people to read.
  WallTime as_wall_time(WallTime time) const { return time + (context_.executor.wall_time() - now()); }

 private:
  const LoopContext& context_;
  Epoch epoch_;
  WallTime took_over_at_;
};

}  // namespace warren::server
