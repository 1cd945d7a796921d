// Why connections with other nodes are being refused, by either end. A refused node tries again every second or so, so
// each cause is logged once and is current for as long as it recurs. It belongs to the control executor.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace warren::cluster {

class RefusalLog {
 public:
  // `peer` is a name, a host or an address: whatever is known of the other end. `cause` is a sentence for the operator.
  void add(const std::string& peer, const std::string& cause, TimePoint now);

  // For a peer that has been let in.
  void forget(std::string_view peer);

  // The causes that have occurred in the last ten seconds.
  std::vector<std::string> current(TimePoint now) const;

 private:
  struct Entry {
    std::string peer;
    TimePoint last_seen;
  };

  std::map<std::string, Entry> by_cause_;
};

}  // namespace warren::cluster
