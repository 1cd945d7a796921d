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

  bool has_seen(const cluster::Message& message, const QueueSettings& settings, WallTime now);
  void remember(const cluster::Message& message, WallTime now);

  // Ends a batch whose first message will get `first`: adds the marker for what was remembered since the last one.
  void add_marker(cluster::Messages& batch, cluster::MessageId first);

  void settle_spent(cluster::Master& master, const QueueSettings& settings, WallTime now);

 private:
  struct Entry {
    IdDigest digest;
    WallTime seen_at;
  };
  struct Listing {
    cluster::MessageId id;
    std::size_t entries = 0;
  };

  static std::optional<IdDigest> digest_of(const cluster::Message& message);
  void add(IdDigest digest, WallTime seen_at);
  void evict(const QueueSettings& settings, WallTime now);

  std::deque<Entry> entries_;
  boost::unordered_flat_map<IdDigest, std::uint32_t> counts_;
  std::deque<Listing> markers_;
  std::vector<IdDigest> unmarked_;
  std::size_t evicted_ = 0;  // Of the entries that the markers list, from the first on.
  SpentMarkers spent_;
};

}  // namespace warren::server
