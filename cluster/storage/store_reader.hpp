// Reads the replicas of a store that is not open, as a start would find them, and writes nothing.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "cluster/storage/recovery.hpp"

namespace warren::cluster {

// Its calls throw DiskError.
class StoreReader {
 public:
  static Result<std::unique_ptr<StoreReader>> open(FileSystem& system, const std::string& directory);

  const std::map<QueueId, RecoveredReplica>& replicas() const { return recovered_.replicas; }

  // Whether opening it found damage, and logged it. A replica may then lack messages.
  bool found_damage() const { return recovered_.found_damage; }

  // Visits the messages of one of replicas() in id order. Returns the ids that it could not read.
  IdSet read(QueueId queue, const std::function<void(const Message&)>& visit);

 private:
  StoreReader(FileSystem& system, const std::string& directory);

  std::unique_ptr<FileSystem> system_;
  DataFiles files_;
  Recovered recovered_;
};

}  // namespace warren::cluster
