// The ids that a deduplicating queue has seen lately. A marker lists the ids of one batch, and is spent when the last
// of them leaves the window.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "server/catalog/queue.hpp"
#include "server/queue/markers.hpp"

namespace warren::server {

class DedupWindow {
 public:
  // Markers must come in id order.
  void inherit(const cluster::Message& marker, const std::vector<IdDigest>& digests);

  // Ids that an earlier master saw were seen before now, whatever time they bear.
  void cap_times_at(WallTime now);

  // A persistent message is a repeat only of one that was stored as persistent.
  bool has_seen(const cluster::Message& message, const QueueSettings& settings, WallTime now);

  // False if the message has no id. `persistent` says how it is stored.
  bool remember(const cluster::Message& message, WallTime now, bool persistent);

  // Ends a batch whose first message will get `first`: adds the marker for what was remembered since the last one.
  void add_marker(cluster::Messages& batch, cluster::MessageId first);

  void settle_spent(cluster::Master& master, const QueueSettings& settings, WallTime now);

 private:
  struct Entry {
    IdDigest digest;
    WallTime seen_at;
    bool persistent = false;
  };
  struct Count {
    std::uint32_t all = 0;
    std::uint32_t persistent = 0;
  };
  struct Listing {
    cluster::MessageId id;
    std::size_t entries = 0;
  };

  static std::optional<IdDigest> digest_of(const cluster::Message& message);
  void add(const Entry& entry);
  void evict(const QueueSettings& settings, WallTime now);

  std::deque<Entry> entries_;
  boost::unordered_flat_map<IdDigest, Count> counts_;
  std::deque<Listing> markers_;
  std::vector<IdDigest> unmarked_;
  std::size_t evicted_ = 0;  // Of the entries that the markers list, from the first on.
  SpentMarkers spent_;
};

}  // namespace warren::server
