// The origins whose consumers left a master without cancelling: their session broke, or the master changed. Such a
// consumer may still be connected to a node that has stalled, or its client may be about to come back after the cluster
// closed it. So it keeps the queue in use until it is back, or has had time to return.
#pragma once

#include <map>

#include "server/queue/loop_context.hpp"
#include "server/queue/master/successor_note.hpp"

namespace warren::server {

class LostConsumers {
 public:
  // `on_given_up` is called when the wait for some of them has ended.
  // While `would_lose_messages`, the end of a consumer's process does not end the wait, since its client may reconnect.
  LostConsumers(LoopContext& context, std::function<bool()> would_lose_messages, Task on_given_up);

  void add(cluster::OriginId origin, OriginProcess process);

  // The origin has opened a session. If it has no consumers now, the cluster ended them: it closed their connections,
  // or cancelled them because the master had failed.
  void on_reopened(cluster::OriginId origin, bool has_consumers);

  // A new consumer is taken to be the return of those that the cluster ended.
  void on_new_consumer();

  bool empty() const { return lost_.empty(); }
  bool any_may_be_connected() const;
  OriginProcesses origins() const;

 private:
  struct Lost {
    OriginProcess process;
    TimePoint since;
    bool ended = false;
  };

  void give_up_on_overdue();

  LoopContext& context_;
  std::function<bool()> would_lose_messages_;
  Task on_given_up_;
  std::map<cluster::OriginId, Lost> lost_;
  Timer timer_;
};

}  // namespace warren::server
