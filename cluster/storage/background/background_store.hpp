// The store's background thread. It follows the journal to know where every message lies, reads them back for the
// loops, and keeps the compactor and the scrubber going. Any thread may call; callbacks run on the background store's.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "cluster/storage/background/compactor.hpp"
#include "cluster/storage/background/scrubber.hpp"
#include "cluster/storage/disk_health.hpp"
#include "cluster/storage/journal/change.hpp"

namespace warren::cluster {

class BackgroundStore {
 public:
  enum class Urgency { Whenever, Now };

  BackgroundStore(Executor& executor, Inventory inventory, DataFiles& files, Checkpoints& checkpoints,
                  DiskHealth& health, std::uint64_t segment_bytes, Compactor::Hooks hooks);

  // Before start() only: saves a new id for the store, and has every replica go by it. It blocks, and may throw.
  void renew_all_ids(ReplicaId store_id);

  void start();

  // Changes that the journal has written. Unless they are urgent this wakes no thread: a read catches up by itself.
  void follow(ChangeList changes, JournalPosition reached, Urgency urgency);

  void read(QueueId queue, IdRanges ids, std::size_t most_bytes, std::function<void(Messages)> done);
  void verify(QueueId queue, Task done);
  void close(Completion<> done);

 private:
  struct Read {
    QueueId queue;
    IdRanges ids;
    std::size_t most_bytes = 0;
    std::function<void(Messages)> done;
  };

  bool serve();
  void catch_up();
  void apply(Change& change);
  void tidy_within(Duration delay);
  void tidy();
  void report_lost(QueueId queue, const IdSet& lost);

  Executor& executor_;
  Inventory inventory_;
  Occupancy occupancy_;
  DataFiles& files_;
  DiskHealth& health_;
  std::function<void(QueueId, const IdSet&)> on_lost_;
  Compactor compactor_;
  Scrubber scrubber_;

  std::mutex mailbox_mutex_;
  std::deque<ChangeList> mailbox_;
  JournalPosition mailbox_position_;
  bool tidy_promised_ = false;

  std::deque<ChangeList> unapplied_;
  std::size_t applied_of_first_ = 0;
  std::deque<Read> reads_;
  std::optional<TimePoint> last_read_;
  TimePoint tidy_at_;
  TimePoint no_tidying_before_;
  bool closed_ = false;
  Timer tidy_timer_;
  Timer retry_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
