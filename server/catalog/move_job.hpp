// A move of a queue's messages to another place. The queue's master does the work; the catalog keeps how far it has
// come, so that the next master goes on from there. Records are immutable and shared between threads.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/feature_level.hpp"
#include "base/ids.hpp"
#include "base/time.hpp"
#include "cluster/storage/message.hpp"

namespace warren::server {

using JobId = Tagged<struct JobTag>;

// A message passes the filter if it meets every condition that is set.
struct MessageFilter {
  std::optional<std::string> routing_key;
  std::optional<std::string> header_name;
  std::optional<std::string> header_value;  // As text. Unset: any value.
  std::optional<std::string> death_reason;  // Of its latest death: rejected, expired, maxlen or delivery_limit.

  bool operator==(const MessageFilter&) const = default;
  void fields(auto& visit) { visit(routing_key, header_name, header_value, death_reason); }
};

struct MoveProgress {
  cluster::MessageId until;  // The queue's last message when the move began. Zero until then.
  cluster::MessageId done_through;
  cluster::MessageId claimed_through;
  std::uint64_t moved = 0;
  std::uint64_t claimed = 0;
  std::uint64_t total = 0;
  std::uint64_t stayed = 0;  // Those up to `done_through` that match the filter and could not go.

  bool operator==(const MoveProgress&) const = default;
  void fields(auto& visit) {
    visit(until, done_through, claimed_through, moved, claimed, total);
    visit.added(level_2, "stayed", stayed);
  }
};

struct MoveJob {
  enum class Target : std::uint8_t { Queue, Exchange, OriginalQueue };
  enum class State : std::uint8_t { Running, Done, Failed, Cancelled };

  JobId id;
  QueueId queue;
  std::string vhost;
  std::string queue_name;
  Target target = Target::Queue;
  std::string target_name;
  std::optional<std::string> routing_key;  // For an exchange. Unset: each message's own.
  MessageFilter filter;
  std::optional<std::uint64_t> limit;
  std::optional<std::uint64_t> rate;  // Messages a second.
  State state = State::Running;
  std::string reason;  // Why messages have stayed, or why it was cancelled.
  MoveProgress progress;
  std::string author;
  WallTime started_at;
  WallTime updated_at;

  void fields(auto& visit) {
    visit(id, queue, vhost, queue_name, target, target_name, routing_key, filter, limit, rate, state, reason, progress,
          author, started_at, updated_at);
  }
};

constexpr auto last_values(MoveJob::Target /*any*/) { return std::array{MoveJob::Target::OriginalQueue}; }
constexpr auto last_values(MoveJob::State /*any*/) { return std::array{MoveJob::State::Cancelled}; }

using MoveJobPtr = std::shared_ptr<const MoveJob>;

std::string_view name_of(MoveJob::State state);  // running, done, failed or cancelled.

}  // namespace warren::server
