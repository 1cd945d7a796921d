// Copies messages into a new segment so that those which shared a payload go on sharing it. A payload is written with
// the first message that needs it, whether or not the message that it came with is still held.
#pragma once

#include <map>
#include <utility>

#include "cluster/storage/files/segments.hpp"

namespace warren::cluster {

class MessageCopier {
 public:
  MessageCopier(DataFiles& files, SegmentWriter& segment) : files_(files), segment_(segment) {}

  // For messages of a file that has no references.
  void copy(QueueId queue, const Messages& messages);

  // For those of any other. Adds to `lost` the ones whose payload is damaged.
  void copy(QueueId queue, FileId file, const FoundMessages& found, IdSet& lost);

 private:
  DataFiles& files_;
  SegmentWriter& segment_;
  std::map<std::pair<FileId, PayloadPlace>, PayloadPlace> copied_;  // From where each payload was to where it is.
};

}  // namespace warren::cluster
