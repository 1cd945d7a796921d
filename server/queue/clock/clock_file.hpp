// The file in which a node keeps what it knows of the ClusterClock, for when every node restarts. Both calls block.
#pragma once

#include <string>
#include <utility>

#include "base/result.hpp"
#include "base/time.hpp"
#include "cluster/storage/files/record_file.hpp"

namespace warren::server {

struct ClockRecord {
  // How far the node's wall clock is ahead. Without this, a restart would add that much to the age of every message.
  Milliseconds wall_clock_lead{};

  // When the record was written. A clock that shows an earlier time has gone back.
  WallTime written_at;

  bool operator==(const ClockRecord&) const = default;
  void fields(auto& visit) { visit(wall_clock_lead, written_at); }
};

class ClockFile {
 public:
  ClockFile(cluster::FileSystem& files, std::string directory) : file_(files, std::move(directory), "clock-0") {}

  // All zero if there is no file. One that cannot be read is logged, and counts as none.
  ClockRecord read() const;
  Result<> write(const ClockRecord& record) const;

 private:
  cluster::RecordFile<ClockRecord> file_;
};

}  // namespace warren::server
