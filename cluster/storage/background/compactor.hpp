// Frees journal files for reuse and segments for deletion, by moving what is still held in them to new segments. It
// belongs to the background store's thread.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "cluster/storage/background/occupancy.hpp"
#include "cluster/storage/files/checkpoints.hpp"

namespace warren::cluster {

class Compactor {
 public:
  enum class Next { Nothing, Soon, AtOnce };
  enum class Readers { None, Active };  // Whether consumers are reading from the disk.

  struct Hooks {
    std::function<void(QueueId, const IdSet&)> on_lost;
    std::function<void(std::uint64_t first_generation)> on_journal_freed;
  };

  // Space is taken back from a segment only once its messages have stopped leaving for this long.
  static constexpr Duration settling_time = 1s;

  Compactor(Inventory& inventory, Occupancy& occupancy, DataFiles& files, Checkpoints& checkpoints,
            DiskProgress& progress, std::uint64_t segment_bytes, Hooks hooks);

  // Writes at most one checkpoint and one segment. After a DiskError it can be tried again.
  Next step(TimePoint now, Readers readers);

  void checkpoint();

 private:
  using Usages = Occupancy::Files;

  struct Trend {
    std::uint64_t full_bytes = 0;
    TimePoint since;
    std::optional<std::uint64_t> saved_bytes;  // By sharing, as of the last survey.
    bool sparse = false;                       // A survey found it worth copying.
  };

  bool journal_file_is_due() const;
  void release_unused(const Usages& usages);
  Next choose_victims(const Usages& usages, TimePoint now);
  void survey(std::uint64_t number);
  std::uint64_t bytes_in_use(FileId file);
  void keep_one_batch(const Usages& usages);
  void evacuate(const Usages& usages, Readers readers);

  Inventory& inventory_;
  Occupancy& occupancy_;
  DataFiles& files_;
  Checkpoints& checkpoints_;
  DiskProgress& progress_;
  std::uint64_t segment_bytes_;
  Hooks hooks_;
  std::map<std::uint64_t, Trend> trends_;
  std::set<FileId> victims_;
  Buffer buffer_;

  // Many queues that take turns leave extents of a message or two, and each costs memory. Segments that came from the
  // journal like that are merged in bulk, once, which brings each queue's messages together.
  std::set<FileId> fragmented_;
  std::set<FileId> merging_;
  std::vector<std::uint64_t> unused_segments_;  // The last checkpoint may still name them.
  bool checkpoint_due_ = false;
  bool names_synced_ = true;
};

}  // namespace warren::cluster
