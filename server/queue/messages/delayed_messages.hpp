// The due time of each message in a delayed exchange's own queue, at 16 bytes a message. The bodies stay in the
// replica. A new master reads the due times back from there in the background.
#pragma once

#include <deque>
#include <queue>

#include "server/queue/forwarding/forwarder.hpp"
#include "server/queue/messages/message_clock.hpp"

namespace warren::server {

class DelayedMessages {
 public:
  // `wake` asks the owner to call release().
  DelayedMessages(Executor& executor, const MessageClock& clock, cluster::Replica& replica,
                  const cluster::Master& master, Task wake);

  void add(const cluster::Messages& messages, cluster::MessageId first);

  // Hands the forwarder some of the messages that are due and committed, unless it still has others waiting.
  void release(Forwarder& forwarder, WallTime now);

 private:
  struct Pending {
    std::uint64_t due_ms : 44;
    std::uint64_t epochs_ago : 20;
    std::uint64_t counter;

    bool operator>(const Pending& other) const;
  };

  void add(const cluster::Message& message, cluster::MessageId id);
  void read_inherited();

  const MessageClock& clock_;
  cluster::Replica& replica_;
  const cluster::Master& master_;
  Task wake_;
  Epoch epoch_;
  std::priority_queue<Pending, std::deque<Pending>, std::greater<>> pending_;
  Timer timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
