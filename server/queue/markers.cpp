#include "server/queue/markers.hpp"

#include "base/wire.hpp"

namespace warren::server {

cluster::Message message_of(const Marker& marker, WallTime now, bool persistent) {
  return {.enqueued_at = now,
          .priority = marker_priority,
          .persistent = persistent,
          .payload = Bytes::copy_of(wire::encode(marker))};
}

void ObsoleteMarkers::remove(cluster::Master& master) {
  while (!older_.empty() || !newer_.empty()) {
    if (older_.empty()) {
      older_.swap(newer_);
      older_replaced_by_ = master.last();
    }
    if (older_replaced_by_ > master.committed()) return;
    master.settle(std::exchange(older_, {}));
  }
}

}  // namespace warren::server
