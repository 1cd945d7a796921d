// Finds single messages in an extent without reading all of it, and without an index of them in memory. Ids ascend
// within an extent and a record can be recognised from any offset, so this is an interpolation search. Where messages
// are of one size and their ids are evenly spaced, its first guess is right.
#pragma once

#include <cstdint>
#include <optional>

#include "cluster/storage/files/records.hpp"

namespace warren::cluster {

class ExtentSearch {
 public:
  // `records` is how many the extent has, removed ones too.
  ExtentSearch(File& file, Salt salt, const Extent& extent, std::uint64_t records);

  // The messages with these ascending ids. Nothing means that the search met damage or gave up. That is no proof that
  // a message is lost, which only reading the whole extent can tell.
  std::optional<FoundMessages> find(const IdRanges& ids);

 private:
  struct Bound {
    MessageId id;
    std::uint64_t offset = 0;
  };

  std::optional<FoundMessage> find_first(IdRange ids);
  std::uint64_t guess_offset(MessageId id, const Bound& high) const;

  RecordScanner scanner_;
  std::uint64_t average_bytes_;
  Bound low_;  // A record begins here, and those before it have lower ids.
  Bound end_;
};

}  // namespace warren::cluster
