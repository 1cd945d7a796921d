#include "server/queue/messages/replica_scan.hpp"

namespace warren::server {

void scan_replica(cluster::Replica& replica, cluster::MessageId after, ReplicaScan scan) {
  constexpr std::uint64_t page_messages = 4096;
  constexpr std::size_t page_bytes = 1 << 20;
  const cluster::IdRanges ids = scan.choose(after, page_messages);
  if (ids.empty()) return scan.done();
  replica.read(ids, page_bytes,
               [&replica, scan = std::move(scan), last = ids.back().last()](const cluster::Messages& messages) {
                 scan.take(messages);
                 scan_replica(replica, messages.empty() ? last : messages.back().id, scan);
               });
}

}  // namespace warren::server
