// One channel's requests about whole queues: those that need an answer from the queue's master as well as from the
// catalog. Requests follow the pattern that channel.hpp describes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/commands.hpp"
#include "server/session/channel_context.hpp"
#include "server/session/topology/shard_choice.hpp"

namespace warren::server::session {

struct QueueStatus {
  std::string name;
  QueueCounts counts;
};

// NotFound, or Locked if the queue is exclusive to another connection.
Result<QueuePtr> find_usable_queue(const Catalog& catalog, std::string_view vhost, std::string_view name,
                                   const std::optional<ConnectionRef>& connection);

// Refuses a type of queue that the cluster's feature level lacks, and says what the level is waiting for.
Result<> check_level_allows(const cluster::ClusterView& view, const DeclareQueue& command);

class QueueOperations {
 public:
  explicit QueueOperations(ChannelContext& channel) : channel_(channel), retry_timer_(channel.loop.executor) {}

  // The command's vhost and connection are set to the session's. A queue without a name is given one.
  Result<> declare(DeclareQueue command, OnSuccess<const QueueStatus&> done);

  // A passive declare: it needs no rights, and fails if there is no such queue.
  Result<> inspect(const std::string& name, OnSuccess<const QueueStatus&> done);

  // Each gives the number of ready messages that were removed. Deleting a queue that does not exist succeeds.
  Result<> purge(std::string_view name, OnSuccess<std::uint64_t> done);
  Result<> remove(std::string_view name, DeleteConditions conditions, OnSuccess<std::uint64_t> done);

  Result<> browse(std::string_view name, BrowseRequest request, OnSuccess<const BrowsedPage&> done);
  Result<> forget_position(std::string_view stream, std::string consumer_name, Task done);

  // Calls `then`, now or later, with the queue of that name, or with a shard if the name is a sharded exchange's.
  // It checks no rights. By then the queue has heard of the channels of this loop that have ended.
  Result<> resolve(std::string_view name, ShardUse use, const std::function<Result<>(const QueuePtr&)>& then);

 private:
  Result<> declare_once_free(const DeclareQueue& command, TimePoint deadline,
                             const OnSuccess<const QueueStatus&>& done);
  Result<> replace(const Queue& old, const DeclareQueue& command, TimePoint deadline,
                   const OnSuccess<const QueueStatus&>& done);
  Result<> declare_now(const DeclareQueue& command, const OnSuccess<const QueueStatus&>& done,
                       ChangeKind kind = ChangeKind::Ordinary);
  Result<> after_departures(const QueuePtr& queue, const std::function<Result<>(const QueuePtr&)>& then);
  Result<> inspect_reply_queue(const std::string& name, const OnSuccess<const QueueStatus&>& done);
  Result<QueuePtr> find(std::string_view name) const;
  Result<QueuePtr> find_with_right(Right right, std::string_view name) const;
  std::vector<QueuePtr> shards_named(std::string_view name) const;

  ChannelContext& channel_;
  Timer retry_timer_;
};

}  // namespace warren::server::session
