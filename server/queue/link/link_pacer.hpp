// Spreads out work that reaches very many links at once, such as a publish to a hundred thousand queues or the end of
// their consumers. Done in one piece it would hold up this event loop, and then those of the masters and the mirrors.
//
// A batch may use only so many links. Work for further ones is postponed, and released a slice at a time as the masters
// answer. Clients take turns, so one with little to do overtakes one with much. The work for one queue keeps its order,
// and is released as a whole.
#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "base/executor.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server {

class LinkPacer {
 public:
  // A master that does not answer holds up the work for other queues no longer than this.
  static constexpr Duration longest_wait = 500ms;

  LinkPacer(Executor& executor, std::size_t slice, std::function<bool(QueueId)> awaits_answer);

  // Whether this batch may use the queue's link. If so, call release() first. If not, call postpone().
  bool admits(QueueId queue) { return queue == admitted_last_ || admits_another(queue); }

  void postpone(ClientId client, QueueId queue, Task work);

  // For work that may go on coming for many batches, as while one queue after another gets a new master. It is done at
  // once only while the masters keep up.
  void pace(ClientId client, QueueId queue, Task work);

  // These do postponed work out of turn. After release() the batch may use that link, so what belongs together is not
  // parted.
  void release(QueueId queue) {
    if (!postponed_.empty() && do_work_for(queue)) admit(queue);
  }
  void release_all();

 private:
  struct Postponed {
    ClientId last_client;
    boost::container::small_vector<Task, 1> work;
  };
  struct Released {
    QueueId queue;
    TimePoint at;
  };

  bool admits_another(QueueId queue);
  void admit(QueueId queue);
  bool do_work_for(QueueId queue);
  void release_soon();
  void release_slice();
  void forget_answered();
  QueueId take_next_in_line();

  Executor& executor_;
  std::size_t slice_;
  std::size_t most_links_;  // For one batch, and for those that have been released and not answered.
  std::function<bool(QueueId)> awaits_answer_;

  boost::unordered_flat_set<QueueId> admitted_;  // In this batch.
  std::optional<QueueId> admitted_last_;
  Deferred end_batch_;

  boost::unordered_flat_map<QueueId, Postponed> postponed_;
  std::map<ClientId, std::deque<QueueId>> lines_;  // They may list queues that have been released out of turn.
  ClientId served_last_;
  std::deque<Released> unanswered_;
  Timer next_slice_;
};

}  // namespace warren::server
