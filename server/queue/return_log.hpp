// How often each message has been given back, for delivery limits and retry delays. A marker lists the returns of one
// batch, and is spent when each of its messages has left the queue or has been given back again.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "server/queue/markers.hpp"

namespace warren::server {

class ReturnLog {
 public:
  // Markers must come in id order.
  void inherit(cluster::MessageId marker, const std::vector<Return>& returns, const cluster::IdSet& held);
  void discard(cluster::MessageId marker) { spent_.add(marker); }

  std::uint32_t deliveries_of(cluster::MessageId id) const;
  std::vector<Return> latest() const;

  // Counts from the next write() on.
  void add(const Return& entry) { unwritten_.push_back(entry); }
  void write(cluster::Master& master, WallTime now);

  void forget(cluster::MessageId id);
  void forget(const cluster::IdSet& ids);
  void settle_spent(cluster::Master& master) { spent_.settle(master); }

 private:
  struct Listed {
    Return entry;
    cluster::MessageId marker;
  };

  void list(const Return& entry, cluster::MessageId marker);
  void release(cluster::MessageId marker);

  boost::unordered_flat_map<cluster::MessageId, Listed> latest_;
  std::map<cluster::MessageId, std::size_t> current_entries_;  // By marker.
  std::vector<Return> unwritten_;
  SpentMarkers spent_;
};

}  // namespace warren::server
