// Frees journal files for reuse and segments for deletion, by moving what is still held in them to new segments. It
// belongs to the background store's thread.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "cluster/storage/files/checkpoints.hpp"

namespace warren::cluster {

class Compactor {
 public:
  enum class Next { Nothing, Soon, AtOnce };

  struct Hooks {
    std::function<void(QueueId, const IdSet&)> on_lost;
    std::function<void(std::uint64_t first_generation)> on_journal_freed;
  };

  // Space is taken back from a segment only once its messages have stopped leaving for this long.
  static constexpr Duration settling_time = 1s;

  Compactor(Inventory& inventory, DataFiles& files, Checkpoints& checkpoints, DiskProgress& progress,
            std::uint64_t segment_bytes, Hooks hooks);

  // Writes at most one checkpoint and one segment. After a DiskError it can be tried again.
  Next step(TimePoint now);

  void checkpoint();

 private:
  using LiveBytes = std::map<FileId, std::uint64_t>;
  struct Trend {
    std::uint64_t live_bytes = 0;
    TimePoint since;
  };

  LiveBytes measure();
  bool journal_file_is_due() const;
  void release_unused(const LiveBytes& live);
  Next choose_victims(const LiveBytes& live, TimePoint now);
  void evacuate();

  Inventory& inventory_;
  DataFiles& files_;
  Checkpoints& checkpoints_;
  DiskProgress& progress_;
  std::uint64_t segment_bytes_;
  Hooks hooks_;
  std::map<std::uint64_t, Trend> trends_;
  std::set<FileId> victims_;

  // Many queues that take turns leave extents of a message or two, and each costs memory. Segments that came from the
  // journal like that are merged in bulk, once, which brings each queue's messages together.
  std::set<FileId> fragmented_;
  std::set<FileId> merging_;
  std::vector<std::uint64_t> unused_segments_;  // The last checkpoint may still name them.
  bool checkpoint_due_ = false;
  bool names_synced_ = true;
};

}  // namespace warren::cluster
