// Reads every stored message from the disk, slowly and over and over, so that damage is found while other nodes can
// still make up for it. It belongs to the background store's thread.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "base/executor.hpp"
#include "cluster/storage/background/occupancy.hpp"
#include "cluster/storage/disk_health.hpp"
#include "cluster/storage/files/shared_payloads.hpp"

namespace warren::cluster {

class Scrubber {
 public:
  struct Hooks {
    std::function<bool()> catch_up;  // Brings the inventory up to date, and says whether it could.
    std::function<void(QueueId, const IdSet&)> on_lost;
  };

  Scrubber(Executor& executor, const Inventory& inventory, const Occupancy& occupancy, DataFiles& files,
           DiskHealth& health, Hooks hooks);

  void start();
  void stop();

  // Checks all that the queue holds now, without waiting for its turn. Requests are served one after another.
  void verify(QueueId queue, Task done);

 private:
  struct Verification {
    QueueId queue;
    Task done;
    MessageId next;                 // The ids below this one have been checked.
    std::optional<MessageId> last;  // Set when its turn comes.
    std::optional<FileId> file;     // The one that it read last.
  };

  void begin_pass();
  void step();
  std::optional<FileId> next_file() const;
  void bypass_cache(const Extent& extent, bool first_in_file);
  std::uint64_t check(FileId file);
  void check(const QueueIndex& index, const QueueIndex::Part& part, PayloadChecker& payloads, IdSet& lost);
  void verify_some();
  bool advance(Verification& verification);

  const Inventory& inventory_;
  const Occupancy& occupancy_;
  DataFiles& files_;
  DiskHealth& health_;
  Hooks hooks_;

  // A pass goes through the journal's files and then the segments. Those that are made meanwhile wait for the next.
  FileId next_;
  std::uint64_t end_generation_ = 0;
  std::uint64_t end_segment_ = 0;
  bool first_pass_ = true;
  Timer timer_;

  std::deque<Verification> verifications_;
  Timer verification_timer_;
};

}  // namespace warren::cluster
