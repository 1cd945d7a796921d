// A channel's methods for declaring, purging and deleting queues.
#include <algorithm>

#include "server/amqp/channel.hpp"
#include "server/amqp/direct_reply.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server::amqp {
namespace {

constexpr Duration stranded_wait_max = 30s;
constexpr Duration stranded_look_interval = 100ms;

// The cluster will delete such a queue, unless one of its nodes comes back first.
bool is_stranded(const Queue& queue, const cluster::ClusterView& view) {
  const auto is_up = [&view](NodeId node) {
    const cluster::MemberView* member = view.find(node);
    return member != nullptr && (node == view.self || (member->reachable && member->available));
  };
  if (queue.owner) return !is_up(queue.owner->node) || view.find(queue.owner->node)->boot != queue.owner->boot;
  return !queue.durable &&
         std::ranges::none_of(queue.placement.in_sync, [&](const auto& replica) { return is_up(replica.node); });
}

}  // namespace

Result<> Channel::on(const QueueDeclare& method) {
  std::string name = without_line_breaks(method.queue);
  if (name == reply_queue || name.starts_with(reply_name_prefix)) return declare_reply_queue(name, method.no_wait);
  if (method.passive || !shards_named(name).empty()) return declare_passively(name, method.no_wait);

  const bool server_named = name.empty();
  if (server_named) name = session_.loop.make_name("amq.gen-");
  WARREN_TRY(permit(Right::Configure, Resource::Queue, name));
  const FieldValue* dead_letters = find_field(method.arguments, "x-dead-letter-exchange");
  if (dead_letters && dead_letters->as_text() && !session_.loop.metadata.read()->queue(session_.vhost, name)) {
    WARREN_TRY(permit(Right::Read, Resource::Queue, name));
    WARREN_TRY(permit(Right::Write, Resource::Exchange, *dead_letters->as_text()));
  }
  return declare_once_free({.vhost = session_.vhost,
                            .name = std::move(name),
                            .durable = method.durable,
                            .auto_delete = method.auto_delete,
                            .exclusive = method.exclusive,
                            .arguments = method.arguments,
                            .connection = session_.reference,
                            .server_named = server_named},
                           method.no_wait, session_.loop.executor.now() + stranded_wait_max);
}

// A client whose node has died comes to another and declares its queues again. To refuse it, because the old ones are
// still in the catalog, would end most clients' recovery for good.
Result<> Channel::declare_once_free(const DeclareQueue& command, bool no_wait, TimePoint deadline) {
  Loop& loop = session_.loop;
  const QueuePtr queue = loop.metadata.read()->queue(command.vhost, command.name);
  if (!queue || loop.executor.now() >= deadline || !is_stranded(*queue, *loop.consensus.view())) {
    return declare_queue(command, no_wait);
  }
  const auto again = [this, command, no_wait, deadline](const Result<>&) {
    return declare_once_free(command, no_wait, deadline);
  };
  declare_timer_.start(stranded_look_interval, [waited = await<void>(again)]() mutable { waited({}); });
  return {};
}

Result<> Channel::declare_queue(const DeclareQueue& command, bool no_wait) {
  const auto on_outcome = [this, command, no_wait](const Result<Outcome>& outcome) -> Result<> {
    WARREN_TRY(outcome);
    if (!outcome->existed) return answer_declare(command.name, {}, no_wait);
    const QueuePtr queue = session_.loop.metadata.read()->queue(outcome->queue);
    if (!queue) return declare_queue(command, no_wait);

    const auto on_counts = [this, command, no_wait, queue](const Result<QueueCounts>& counts) -> Result<> {
      if (counts) return answer_declare(command.name, *counts, no_wait);
      // It expired, or lost its last consumer, just as it was asked for again.
      return is_deleted(queue->id) ? declare_queue(command, no_wait) : queue_error(*queue, counts.error());
    };
    gateway_.count(client_, queue->id, await<QueueCounts>(on_counts));
    return {};
  };

  Loop& loop = session_.loop;
  const Precheck known = precheck(*loop.metadata.read(), command);
  WARREN_TRY(known);
  if (const auto& outcome = *known) return on_outcome(*outcome);
  session_.owns_queues = session_.owns_queues || command.exclusive;
  loop.metadata.submit(command, loop.executor, await<Outcome>(on_outcome));
  return {};
}

Result<> Channel::declare_passively(const std::string& name, bool no_wait) {
  const auto count = [this, name, no_wait](const QueuePtr& queue) -> Result<> {
    const auto on_counts = [this, name, no_wait, queue](const Result<QueueCounts>& counts) {
      return counts ? answer_declare(name, *counts, no_wait) : queue_error(*queue, counts.error());
    };
    gateway_.count(client_, queue->id, await<QueueCounts>(on_counts));
    return {};
  };
  return with_queue(name, ShardUse::Get, count);
}

// An RPC server declares the name that it was given to learn whether its client is still there.
Result<> Channel::declare_reply_queue(const std::string& name, bool no_wait) {
  if (name == reply_queue) return answer_declare(name, {.consumers = 1}, no_wait);
  const auto answer = [this, name, no_wait](const Result<std::uint64_t>& consumers) -> Result<> {
    if (*consumers == 0) return not_found(Resource::Queue, session_.vhost, name);
    return answer_declare(name, {.consumers = 1}, no_wait);
  };
  Loop& loop = session_.loop;
  loop.census.count_everywhere({Census::Kind::ReplyConsumers, name}, loop.executor, await<std::uint64_t>(answer));
  return {};
}

Result<> Channel::answer_declare(const std::string& name, QueueCounts counts, bool no_wait) {
  latest_queue_ = name;
  return reply(QueueDeclareOk{name, clamp_count(counts.ready), clamp_count(counts.consumers)}, no_wait);
}

Result<> Channel::on(const QueuePurge& method) {
  const auto name = queue_name_or_latest(method.queue);
  WARREN_TRY(name);
  WARREN_TRY(permit(Right::Read, Resource::Queue, *name));
  const auto found = find_queue(*name);
  WARREN_TRY(found);

  const auto answer = [this, queue = *found, no_wait = method.no_wait](const Result<std::uint64_t>& count) {
    return count ? reply(QueuePurgeOk{clamp_count(*count)}, no_wait) : queue_error(*queue, count.error());
  };
  gateway_.purge(client_, (*found)->id, await<std::uint64_t>(answer));
  return {};
}

Result<> Channel::on(const QueueDelete& method) {
  const auto name = queue_name_or_latest(method.queue);
  WARREN_TRY(name);
  WARREN_TRY(permit(Right::Configure, Resource::Queue, *name));
  const auto found = find_queue(*name);
  if (!found) return found.error().code == ErrorCode::NotFound ? reply(QueueDeleteOk{}, method.no_wait) : found.error();

  const auto answer = [this, queue = *found, no_wait = method.no_wait](const Result<std::uint64_t>& count) -> Result<> {
    if (!count && !is_deleted(queue->id)) return queue_error(*queue, count.error());
    return reply(QueueDeleteOk{count ? clamp_count(*count) : 0}, no_wait);
  };
  gateway_.remove(client_, (*found)->id, {method.if_unused, method.if_empty}, await<std::uint64_t>(answer));
  return {};
}

Result<std::string> Channel::queue_name_or_latest(std::string_view name) const {
  if (!name.empty()) return without_line_breaks(name);
  if (latest_queue_.empty()) return Error{ErrorCode::NotFound, "no previously declared queue"};
  return latest_queue_;
}

Result<QueuePtr> Channel::find_queue(std::string_view name) const {
  QueuePtr queue = session_.loop.metadata.read()->queue(session_.vhost, name);
  if (!queue) return not_found(Resource::Queue, session_.vhost, name);
  WARREN_TRY(check_owner(*queue, session_.reference));
  return queue;
}

// Calls `then`, now or later, with the queue of that name, or with a shard if it is a sharded exchange's.
Result<> Channel::with_queue(std::string_view name, ShardUse use, const QueueUser& then) {
  std::vector<QueuePtr> shards = shards_named(name);
  if (shards.empty()) {
    const auto found = find_queue(name);
    return found ? then(*found) : found.error();
  }
  const auto on_choice = [this, then, first = shards.front()](const Result<QueuePtr>& shard) {
    return shard ? then(*shard) : queue_error(*first, shard.error());
  };
  choose_shard(gateway_, client_, *session_.loop.consensus.view(), std::move(shards), use, await<QueuePtr>(on_choice));
  return {};
}

std::vector<QueuePtr> Channel::shards_named(std::string_view name) const {
  const CatalogGuard catalog = session_.loop.metadata.read();
  return catalog->queue(session_.vhost, name) ? std::vector<QueuePtr>() : catalog->shards(session_.vhost, name);
}

bool Channel::is_deleted(QueueId queue) const { return !session_.loop.metadata.read()->queue(queue); }

Error Channel::queue_error(const Queue& queue, const Error& error) const {
  if (is_deleted(queue.id)) return not_found(Resource::Queue, queue.vhost, queue.name);
  const std::string described = describe(Resource::Queue, queue.vhost, queue.name);
  if (error.code == ErrorCode::AccessRefused) return {error.code, described + " in exclusive use"};
  if (error.code != ErrorCode::Unavailable) return error;

  // One queue's trouble costs the channel, not the connection.
  return {ErrorCode::NotFound, "failed to perform operation on " + described + ": " + error.message};
}

}  // namespace warren::server::amqp
