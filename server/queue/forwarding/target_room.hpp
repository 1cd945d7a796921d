// What a move knows of the room in its target queues, so that it does not send what they would refuse.
//
// A target refuses by itself, which is enough for a message with one target. A message with several must not reach some
// of them and stay for the rest, or the next move would give those a second copy. So their room is counted first.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "server/catalog/queue.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server {

// Whether an ordinary publish to the full queue pushes another message out, or is dead-lettered.
inline bool sheds_messages(const QueueSettings& settings) {
  return (settings.max_length || settings.max_length_bytes) && settings.overflow != Overflow::RejectPublish;
}

class TargetRoom {
 public:
  // Counts hold for one chunk.
  void on_counted(const Queue& target, const QueueCounts& counts);
  void forget_counts() { counted_.clear(); }

  // For the rest of the job the target is sent only smaller messages, which may still fit a limit in bytes. So a long
  // backlog is not offered to a full queue one by one, and room that comes free does not let a later message overtake.
  void on_refused(QueueId target, std::uint32_t body_bytes);

  // A target that has no room for such a message, as far as is known.
  std::optional<QueueId> find_full(std::span<const QueueId> targets, std::uint32_t body_bytes) const;
  void use(std::span<const QueueId> targets, std::uint32_t body_bytes);

 private:
  struct Room {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  std::map<QueueId, Room> counted_;
  std::map<QueueId, std::uint32_t> smallest_refused_;
};

}  // namespace warren::server
