// The file that says how far this node's wall clock is ahead of the ClusterClock, so that a restart does not add that
// difference to the age of every message. A node whose clock has never been ahead has no such file. Both calls block.
#pragma once

#include <string>
#include <utility>

#include "base/result.hpp"
#include "base/time.hpp"
#include "cluster/storage/file_system.hpp"

namespace warren::server {

class ClockFile {
 public:
  ClockFile(cluster::FileSystem& files, std::string directory) : files_(files), directory_(std::move(directory)) {}

  // Zero if there is no file. One that cannot be read is logged, and counts as zero too.
  Milliseconds read() const;
  Result<> write(Milliseconds lead) const;

 private:
  std::string path() const { return directory_ + "/clock"; }

  cluster::FileSystem& files_;
  std::string directory_;
};

}  // namespace warren::server
