#include "server/session/publishing/payload_allocator.hpp"

#include <algorithm>
#include <utility>

namespace warren::server::session {

// A new block is no larger than what the queue has been sent so far, so at most half of the memory goes unused.
Bytes PayloadAllocator::allocate(std::size_t bytes) {
  last_is_shared_ = bytes <= shared_payload_max_bytes && 2 * bytes <= bytes_for_queue_;
  if (!last_is_shared_) return Bytes::uninitialised(bytes);
  if (block_.size() - used_bytes_ < bytes) {
    block_ = Bytes::uninitialised(std::min(bytes_for_queue_, shared_block_max_bytes));
    used_bytes_ = 0;
  }
  return block_.share(block_.view().substr(std::exchange(used_bytes_, used_bytes_ + bytes), bytes));
}

void PayloadAllocator::on_routed(Bytes& payload, std::span<const QueueId> queues) {
  const QueueId queue = queues.size() == 1 ? queues.front() : QueueId();
  if (std::exchange(queue_, queue) != queue) {
    if (last_is_shared_) payload = Bytes::copy_of(payload.view());
    end_batch();
  }
  last_is_shared_ = false;
  if (queue) bytes_for_queue_ += payload.size();
}

void PayloadAllocator::end_batch() {
  bytes_for_queue_ = used_bytes_ = 0;
  block_ = {};
}

}  // namespace warren::server::session
