// The members, as the applied log has them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cluster/consensus/cluster_view.hpp"

namespace warren::cluster {

struct MemberRecord : Member {
  std::uint64_t last_sequence = 0;  // The sequence number of the last proposal applied from its latest boot.
  bool leaving = false;             // Its removal has been asked for.
};

struct Membership {
  std::vector<MemberRecord> records;     // By name.
  std::vector<MemberRecord> displaced;   // In the order of Configuration::displaced.
  std::map<NodeId, std::string> former;  // Removed members, which never come back under the same id.

  const MemberRecord* find(NodeId id) const {
    const auto found = std::ranges::find(records, id, &MemberRecord::id);
    return found == records.end() ? nullptr : &*found;
  }
  const MemberRecord* find_displaced(NodeId id) const {
    const auto found = std::ranges::find(displaced, id, &MemberRecord::id);
    return found == displaced.end() ? nullptr : &*found;
  }

  // The displaced ones come last.
  std::vector<Member> members() const {
    std::vector<Member> all(records.begin(), records.end());
    all.insert(all.end(), displaced.begin(), displaced.end());
    return all;
  }
};

}  // namespace warren::cluster
