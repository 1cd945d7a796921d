// The ids that a deduplicating queue has seen lately. They are replicated as markers: messages of a reserved priority
// that list the ids of one batch, are never delivered, and are settled when their last id leaves the window. So the
// window outlives the messages, a failover and a restart by the same rules as the messages themselves.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <memory>

#include "cluster/mirroring/master.hpp"
#include "server/catalog/queue.hpp"

namespace warren::server {

inline constexpr std::uint8_t marker_priority = 255;

class DedupWindow {
 public:
  // Reads the markers that the replica holds. Completes at once, with null, if there are none.
  static void recover(cluster::Replica& replica, std::function<void(std::shared_ptr<DedupWindow>)> done);

  bool has_seen(const cluster::Message& message, const QueueSettings& settings, WallTime now);
  void remember(const cluster::Message& message, WallTime now);

  // Ends a batch whose first message will get `first`: adds the marker for what was remembered since the last one.
  void add_marker(cluster::Messages& batch, cluster::MessageId first);

  void settle_spent(cluster::Master& master, const QueueSettings& settings, WallTime now);

 private:
  using Digest = std::pair<std::uint64_t, std::uint64_t>;

  struct Entry {
    Digest digest;
    WallTime seen_at;
  };
  struct Marker {
    cluster::MessageId id;
    std::size_t entries = 0;
  };

  static std::optional<Digest> digest_of(const cluster::Message& message);
  static void read_markers(cluster::Replica& replica, std::shared_ptr<const cluster::IdSet> ids,
                           cluster::MessageId after, std::shared_ptr<DedupWindow> window,
                           std::function<void(std::shared_ptr<DedupWindow>)> done);
  void add(Digest digest, WallTime seen_at);
  void evict(const QueueSettings& settings, WallTime now);

  std::deque<Entry> entries_;
  boost::unordered_flat_map<Digest, std::uint32_t> counts_;
  std::deque<Marker> markers_;
  std::vector<Digest> unmarked_;
  std::size_t evicted_ = 0;  // Of the entries that the markers list, from the first on.
  cluster::IdRanges spent_;
  cluster::MessageId spent_by_;  // Until this commits, a successor may lack the entries that pushed those out.
};

}  // namespace warren::server
