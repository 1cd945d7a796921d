// Gives out the memory for one channel's payloads. While a batch brings message after message for one queue, they lie
// side by side in shared blocks. That spares the heap, and lets the processor fetch ahead for each thread that reads
// them later. A block lives as long as its last message, so messages for different queues never share one.
#pragma once

#include <cstddef>
#include <span>

#include "base/bytes.hpp"
#include "base/ids.hpp"

namespace warren::server::session {

// The cache copies out the messages that linger in a shared block.
inline constexpr std::size_t shared_block_max_bytes = 32 << 10;
inline constexpr std::size_t shared_payload_max_bytes = 8 << 10;

class PayloadAllocator {
 public:
  // The caller fills it through writable().
  Bytes allocate(std::size_t bytes);

  // Says where the last payload goes. If it may not stay in its block, it is replaced by a copy.
  void on_routed(Bytes& payload, std::span<const QueueId> queues);

  // Gives up the rest of the block, so that an idle channel holds none.
  void end_batch();

 private:
  QueueId queue_;
  std::size_t bytes_for_queue_ = 0;  // Of the messages that have gone there in a row.
  Bytes block_;
  std::size_t used_bytes_ = 0;
  bool last_is_shared_ = false;
};

}  // namespace warren::server::session
