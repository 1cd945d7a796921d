// A number in the data directory that rises while the node stores messages. The other members hear of it, and repeat it
// to the node's next start. A directory whose number is then lower is a snapshot from earlier in the same run, which
// nothing else gives away if the catalog has not changed since. It lives on the background thread.
#pragma once

#include <cstdint>
#include <string>

#include "base/executor.hpp"
#include "cluster/consensus/consensus.hpp"
#include "cluster/storage/files/record_file.hpp"
#include "cluster/storage/store.hpp"

namespace warren::server {

class DirectoryGeneration {
 public:
  // Reads the file, on the calling thread.
  DirectoryGeneration(Executor& executor, cluster::FileSystem& files, const std::string& messages);

  // What the file held at the start. Zero if it was missing or unreadable, which proves nothing.
  std::uint64_t found() const { return found_; }

  void start(const cluster::Store& store, cluster::Consensus& consensus);

 private:
  void tick(const cluster::Store& store, cluster::Consensus& consensus);

  cluster::RecordFile<std::uint64_t> file_;
  std::uint64_t found_ = 0;
  std::uint64_t latest_ = 0;
  std::uint64_t syncs_counted_ = 0;  // How often the store had synced when the number last rose.
  Timer timer_;
};

}  // namespace warren::server
