// Times how long a queue has been unused, for x-expires. An outage may be what keeps its clients away, so the queue
// does not expire during one, nor until they have had time to come back.
#pragma once

#include <optional>

#include "server/queue/loop_context.hpp"

namespace warren::server {

class QueueExpiry {
 public:
  // `wake` asks the owner to call has_expired() again.
  QueueExpiry(LoopContext& context, Task wake);

  // The unused time starts again at the next call of has_expired().
  void on_used() { unused_since_.reset(); }

  // Call it while the queue is not in use.
  bool has_expired(Milliseconds expires);

  // The setting may have changed.
  void on_settings() { timer_.cancel(); }

 private:
  LoopContext& context_;
  Task wake_;
  std::optional<TimePoint> unused_since_;
  Timer timer_;
};

}  // namespace warren::server
