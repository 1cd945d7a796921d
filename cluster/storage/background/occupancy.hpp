// Which queues use each file, and how much of it. Every change to a queue's index goes through here, so that work on
// one file, or after a few changes, need not visit every queue. It belongs to the background store's thread.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "cluster/storage/files/inventory.hpp"

namespace warren::cluster {

class Occupancy {
 public:
  struct File {
    FileUsage usage;
    std::size_t parts = 0;
    std::vector<QueueId> queues;  // In no order. Some may be listed twice, or have left the file since.
  };
  using Files = std::map<FileId, File>;

  explicit Occupancy(Inventory& inventory);

  // The queue's index, for any change but place(). It is made if there is none.
  QueueIndex& edit(QueueId queue);
  void place(QueueId queue, Extent extent);
  void erase(QueueId queue);

  // The files that hold any message. The figures are right until the next change.
  const Files& measure();

  // The queues that have had a part in any of these files and still have an index, in order of id.
  std::vector<QueueId> queues_in(const std::set<FileId>& files) const;

  // The queues whose indexes were made, changed or erased since the last call. The first gives nothing, for all.
  std::optional<std::set<QueueId>> take_changed();

 private:
  void count(const QueueIndex& index);

  Inventory& inventory_;
  Files files_;
  std::set<QueueId> edited_;  // The figures leave these out until the next measure().
  std::optional<std::set<QueueId>> changed_;
};

}  // namespace warren::cluster
