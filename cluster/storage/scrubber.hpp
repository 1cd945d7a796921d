// Reads every stored message from the disk, slowly and over and over, so that damage is found while other nodes can
// still make up for it. It belongs to the archive's thread.
#pragma once

#include <functional>
#include <optional>

#include "base/executor.hpp"
#include "cluster/storage/disk_health.hpp"
#include "cluster/storage/inventory.hpp"

namespace warren::cluster {

class Scrubber {
 public:
  struct Hooks {
    std::function<bool()> catch_up;  // Brings the inventory up to date, and says whether it could.
    std::function<void(QueueId, const IdSet&)> on_lost;
  };

  Scrubber(Executor& executor, const Inventory& inventory, DataFiles& files, DiskHealth& health, Hooks hooks);

  void start();
  void stop() { timer_.cancel(); }

 private:
  void begin_pass();
  void step();
  std::optional<FileId> next_file() const;
  std::uint64_t check(FileId file);

  const Inventory& inventory_;
  DataFiles& files_;
  DiskHealth& health_;
  Hooks hooks_;

  // A pass goes through the journal's files and then the segments. Those that are made meanwhile wait for the next.
  FileId next_;
  std::uint64_t end_generation_ = 0;
  std::uint64_t end_segment_ = 0;
  bool first_pass_ = true;
  Timer timer_;
};

}  // namespace warren::cluster
