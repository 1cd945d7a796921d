// How often each message has been requeued, for delivery limits and retry delays. A marker lists the requeues of one
// batch. It is obsolete once each of its messages has left the queue or has been requeued again.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "server/queue/messages/markers.hpp"

namespace warren::server {

class RequeueLog {
 public:
  // Markers must come in id order.
  void inherit(cluster::MessageId marker, const std::vector<RequeueRecord>& requeues, const cluster::IdSet& held);
  void discard(cluster::MessageId marker) { obsolete_.add(marker); }

  std::uint32_t deliveries_of(cluster::MessageId id) const;
  std::vector<RequeueRecord> latest() const;

  // The entry takes effect at the next write(), which appends one marker for all that were added.
  void add(const RequeueRecord& entry) { unwritten_.push_back(entry); }
  void write(cluster::Master& master, WallTime now);

  void forget(cluster::MessageId id);
  void forget(const cluster::IdSet& ids);
  void remove_obsolete(cluster::Master& master) { obsolete_.remove(master); }

 private:
  struct Listed {
    RequeueRecord entry;
    cluster::MessageId marker;
  };

  void list(const RequeueRecord& entry, cluster::MessageId marker);
  void release(cluster::MessageId marker);

  boost::unordered_flat_map<cluster::MessageId, Listed> latest_;
  std::map<cluster::MessageId, std::size_t>
      current_entries_;  // For each marker, how many of its entries are still the latest.
  std::vector<RequeueRecord> unwritten_;
  ObsoleteMarkers obsolete_;
};

}  // namespace warren::server
