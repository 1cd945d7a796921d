// Takes what a closing channel leaves, its consumers and the deliveries that it held, back to the queues.
//
// Usually that is done at once, so that each queue hears of the cancels and the requeues together. What is too much for
// one turn of the event loop goes in slices, and then in another order: the consumers lose their credit, the deliveries
// are requeued, and the consumers are cancelled last. Either way a leaving consumer is not sent what it gives back, and
// one that was waiting to take its place gets those messages first.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "base/executor.hpp"
#include "server/session/consuming/consumer_table.hpp"
#include "server/session/consuming/unacked_deliveries.hpp"

namespace warren::server::session {

struct Departure {
  const void* session = nullptr;  // Only compared. A session's channels tend to close together.
  ClientId client;
  ConsumerTable::Consumers consumers;
  UnackedDeliveries held;
  BulkSettle unfinished;  // These of `held` are not simply requeued.
  Completion<> done;      // May be empty. It follows when the queues know, unless the client has detached by then.
};

class Departures {
 public:
  Departures(Executor& executor, Gateway& gateway, std::size_t deliveries_per_slice);

  void add(Departure departure);
  void add_at_once(Departure departure);

  // Whether the queue is yet to be told of some of them. A request that went ahead would find consumers that have left,
  // and be sent later messages before those that are to be requeued.
  bool concern(QueueId queue) const;
  void after_those_from(QueueId queue, Completion<> done);

  // For a node that closes its clients, since the queues must be told while it does: see QueueLink.
  void finish_all();

 private:
  // Calls a departure's `done` once all its requests have been made and answered.
  struct Countdown {
    Completion<> done;
    std::size_t left = 1;
    void count() {
      if (--left == 0 && done) done({});
    }
  };
  struct Work {
    explicit Work(Departure begun);

    Departure departure;
    ConsumerId muted_through;
    std::set<QueueId> settled_queues;
    std::shared_ptr<Countdown> countdown;
    std::vector<Completion<>> followers;  // The requests that wait for it.
  };

  void tell_queues_the_rest(Work& work);
  void finish_first();
  void do_slice();
  void continue_soon();
  bool take_step(Work& work, std::size_t& cost);
  bool mute_next(Work& work);
  bool cancel_next(Work& work);
  bool settle_next(Work& work);
  bool sync_next(Work& work);
  static Completion<> counted(const Work& work);

  Gateway& gateway_;
  const std::size_t slice_;
  std::deque<Work> waiting_;
  std::uint64_t finished_ = 0;  // How many have left `waiting_`, and so the number of its first.
  boost::unordered_flat_map<QueueId, std::uint64_t> last_from_;  // The number of the last that concerns each queue.
  Timer next_slice_;

  // What the latest session has had done at once in this batch.
  const void* session_ = nullptr;
  std::size_t spent_ = 0;
  Deferred end_batch_;
};

}  // namespace warren::server::session
