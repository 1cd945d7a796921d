#include "server/session/topology/queue_operations.hpp"

#include <algorithm>
#include <utility>

#include "server/catalog/checks.hpp"
#include "server/catalog/metadata.hpp"
#include "server/catalog/policies/queue_arguments.hpp"
#include "server/session/direct_reply.hpp"
#include "server/session/topology/topology.hpp"

namespace warren::server::session {
namespace {

constexpr Duration stranded_timeout = 30s;
constexpr Duration stranded_poll_interval = 50ms;

bool is_reply_queue(std::string_view name) { return name == reply_queue || name.starts_with(reply_name_prefix); }

}  // namespace

Result<QueuePtr> find_usable_queue(const Catalog& catalog, std::string_view vhost, std::string_view name,
                                   const std::optional<ConnectionRef>& connection) {
  QueuePtr queue = catalog.queue(vhost, name);
  if (!queue) return not_found(Resource::Queue, vhost, name);
  WARREN_TRY(check_owner(*queue, connection));
  return queue;
}

Result<> check_level_allows(const cluster::ClusterView& view, const DeclareQueue& command) {
  if (type_named_in(command.arguments) != QueueType::Stream) return {};
  return view.require(feature::streams, "a stream");
}

Result<> QueueOperations::declare(DeclareQueue command, OnSuccess<const QueueStatus&> done) {
  if (is_reply_queue(command.name) || !shards_named(command.name).empty())
    return inspect(command.name, std::move(done));
  ++channel_.loop.measures.queues_declared;
  WARREN_TRY(check_level_allows(*channel_.loop.consensus.view(), command));
  command.vhost = channel_.session.vhost();
  command.connection = channel_.session.connection();
  command.server_named = command.name.empty();
  if (command.server_named) command.name = channel_.loop.make_name("amq.gen-");
  return declare_once_free(command, channel_.loop.executor.now() + stranded_timeout, done);
}

// A client whose node has died comes to another and declares its queues again. To refuse it, because the old ones are
// still in the catalog, would end most clients' recovery for good.
Result<> QueueOperations::declare_once_free(const DeclareQueue& command, TimePoint deadline,
                                            const OnSuccess<const QueueStatus&>& done) {
  if (channel_.session.principal().may_wait_for_rights() && channel_.topology().awaits_rights(command)) {
    return channel_.retry_with_rights(
        [this, command, deadline, done] { return declare_once_free(command, deadline, done); });
  }
  const Context& loop = channel_.loop;
  const QueuePtr queue = loop.metadata.read()->queue(command.vhost, command.name);
  const Stranding stranding = queue ? stranding_of(*queue, *loop.consensus.view()) : Stranding::None;
  const bool unswept =
      command.exclusive && loop.metadata.read()->has_leftovers(command.vhost, Resource::Queue, command.name);
  if ((stranding == Stranding::None && !unswept) || loop.executor.now() >= deadline) return declare_now(command, done);
  WARREN_TRY(channel_.topology().authorise(command));
  if (stranding == Stranding::NodeDead) return replace(*queue, command, deadline, done);

  const auto again = [this, command, deadline, done](const Result<>&) {
    return declare_once_free(command, deadline, done);
  };
  retry_timer_.start(stranded_poll_interval, [waited = channel_.await<void>(again)]() mutable { waited({}); });
  return {};
}

// The cluster would delete the old queue within seconds. This does so now, unless it has been given a master meanwhile.
Result<> QueueOperations::replace(const Queue& old, const DeclareQueue& command, TimePoint deadline,
                                  const OnSuccess<const QueueStatus&>& done) {
  Context& loop = channel_.loop;
  channel_.session.redeclarations.on_replacing(*loop.metadata.read(), old, loop.executor.now());
  const auto on_outcome = [this, id = old.id, command, deadline, done](const Result<Outcome>& outcome) -> Result<> {
    WARREN_TRY(outcome);
    if (!channel_.is_deleted(id)) return declare_once_free(command, deadline, done);
    return declare_now(command, done, ChangeKind::Replacement);
  };
  const DeleteQueues deletion{{DeleteQueue{old.id, old.placement.version}},
                              "its node has died, and a client declared it anew"};
  loop.metadata.submit_replacement(deletion, {}, loop.executor, channel_.await<Outcome>(on_outcome));
  return {};
}

Result<> QueueOperations::declare_now(const DeclareQueue& command, const OnSuccess<const QueueStatus&>& done,
                                      ChangeKind kind) {
  const auto on_outcome = [this, command, done](const Result<Outcome>& outcome) -> Result<> {
    WARREN_TRY(outcome);
    if (!outcome->existed) return succeed(done, QueueStatus{command.name});
    const QueuePtr queue = channel_.loop.metadata.read()->queue(outcome->queue);
    if (!queue) return declare_now(command, done);

    const auto on_counts = [this, command, done, queue](const Result<QueueCounts>& counts) -> Result<> {
      if (counts) return succeed(done, QueueStatus{command.name, *counts});
      // The queue may have expired, or lost its last consumer, just as it was asked for again.
      return channel_.is_deleted(queue->id) ? declare_now(command, done) : channel_.queue_error(*queue, counts.error());
    };
    return after_departures(queue, [this, on_counts](const QueuePtr& same) {
      channel_.gateway.count(channel_.client, same->id, channel_.await<QueueCounts>(on_counts));
      return Result<>();
    });
  };

  const Topology topology = channel_.topology();
  const Precheck known = topology.answer_locally(command);
  WARREN_TRY(known);
  if (const auto& outcome = *known) return on_outcome(*outcome);
  if (command.exclusive) channel_.session.owns_queues = true;
  topology.submit(command, channel_.await<Outcome>(on_outcome), kind);
  return {};
}

Result<> QueueOperations::inspect(const std::string& name, OnSuccess<const QueueStatus&> done) {
  if (is_reply_queue(name)) return inspect_reply_queue(name, done);
  return resolve(name, ShardUse::Get, [this, name, done](const QueuePtr& queue) -> Result<> {
    const auto on_counts = [this, name, done, queue](const Result<QueueCounts>& counts) {
      return counts ? succeed(done, QueueStatus{name, *counts}) : channel_.queue_error(*queue, counts.error());
    };
    channel_.gateway.count(channel_.client, queue->id, channel_.await<QueueCounts>(on_counts));
    return {};
  });
}

// An RPC server declares the name that it was given to learn whether its client is still there.
Result<> QueueOperations::inspect_reply_queue(const std::string& name, const OnSuccess<const QueueStatus&>& done) {
  const QueueStatus consumed{name, {.consumers = 1}};
  if (name == reply_queue) return succeed(done, consumed);
  const auto on_count = [this, consumed, done](const Result<std::uint64_t>& consumers) {
    return *consumers > 0 ? succeed(done, consumed)
                          : not_found(Resource::Queue, channel_.session.vhost(), consumed.name);
  };
  channel_.loop.client_counter.count_everywhere({ClientCounter::Kind::ReplyConsumers, name}, channel_.loop.executor,
                                                channel_.await<std::uint64_t>(on_count));
  return {};
}

Result<> QueueOperations::purge(std::string_view name, OnSuccess<std::uint64_t> done) {
  if (channel_.session.awaits_right(Right::Read, Resource::Queue, name)) {
    return channel_.retry_with_rights([this, name = std::string(name), done] { return purge(name, done); });
  }
  const auto found = find_with_right(Right::Read, name);
  WARREN_TRY(found);
  const auto on_purged = [this, queue = *found, done](const Result<std::uint64_t>& count) {
    return count ? succeed(done, *count) : channel_.queue_error(*queue, count.error());
  };
  return after_departures(*found, [this, on_purged](const QueuePtr& queue) {
    channel_.gateway.purge(channel_.client, queue->id, channel_.await<std::uint64_t>(on_purged));
    return Result<>();
  });
}

Result<> QueueOperations::remove(std::string_view name, DeleteConditions conditions, OnSuccess<std::uint64_t> done) {
  if (channel_.session.awaits_right(Right::Configure, Resource::Queue, name)) {
    return channel_.retry_with_rights(
        [this, name = std::string(name), conditions, done] { return remove(name, conditions, done); });
  }
  const auto found = find_with_right(Right::Configure, name);
  if (!found) return found.error().code == ErrorCode::NotFound ? succeed(done, 0U) : found.error();
  const auto on_removed = [this, queue = *found, done](const Result<std::uint64_t>& count) -> Result<> {
    if (!count && !channel_.is_deleted(queue->id)) return channel_.queue_error(*queue, count.error());
    return succeed(done, count ? *count : 0);
  };
  return after_departures(*found, [this, conditions, on_removed](const QueuePtr& queue) {
    channel_.gateway.remove(channel_.client, queue->id, conditions, channel_.await<std::uint64_t>(on_removed));
    return Result<>();
  });
}

Result<> QueueOperations::browse(std::string_view name, BrowseRequest request, OnSuccess<const BrowsedPage&> done) {
  const auto found = find_with_right(Right::Read, name);
  WARREN_TRY(found);
  const auto on_page = [this, queue = *found, done](const Result<BrowsedPage>& page) {
    return page ? succeed(done, *page) : channel_.queue_error(*queue, page.error());
  };
  channel_.gateway.browse(channel_.client, (*found)->id, std::move(request), channel_.await<BrowsedPage>(on_page));
  return {};
}

Result<> QueueOperations::forget_position(std::string_view stream, std::string consumer_name, Task done) {
  const auto found = find_with_right(Right::Read, stream);
  WARREN_TRY(found);
  const auto on_forgotten = [done = std::move(done)](const Result<>& forgotten) {
    return forgotten ? succeed(done) : forgotten;
  };
  channel_.gateway.forget_position(channel_.client, (*found)->id, std::move(consumer_name),
                                   channel_.await<void>(on_forgotten));
  return {};
}

Result<> QueueOperations::resolve(std::string_view name, ShardUse use,
                                  const std::function<Result<>(const QueuePtr&)>& then) {
  std::vector<QueuePtr> shards = shards_named(name);
  if (shards.empty()) {
    const auto found = find(name);
    return found ? after_departures(*found, then) : found.error();
  }
  const auto on_choice = [this, then, first = shards.front()](const Result<QueuePtr>& shard) {
    return shard ? after_departures(*shard, then) : channel_.queue_error(*first, shard.error());
  };
  choose_shard(channel_.gateway, channel_.client, *channel_.loop.consensus.view(), std::move(shards), use,
               channel_.await<QueuePtr>(on_choice));
  return {};
}

Result<> QueueOperations::after_departures(const QueuePtr& queue,
                                           const std::function<Result<>(const QueuePtr&)>& then) {
  Departures& departures = channel_.loop.departures;
  if (!departures.concern(queue->id)) return then(queue);
  departures.after_those_from(queue->id, channel_.await<void>([queue, then](const Result<>&) { return then(queue); }));
  return {};
}

Result<QueuePtr> QueueOperations::find(std::string_view name) const {
  return find_usable_queue(*channel_.loop.metadata.read(), channel_.session.vhost(), name,
                           channel_.session.connection());
}

Result<QueuePtr> QueueOperations::find_with_right(Right right, std::string_view name) const {
  WARREN_TRY(channel_.session.check_access(right, Resource::Queue, name));
  return find(name);
}

std::vector<QueuePtr> QueueOperations::shards_named(std::string_view name) const {
  const std::string& vhost = channel_.session.vhost();
  const CatalogGuard catalog = channel_.loop.metadata.read();
  return catalog->queue(vhost, name) ? std::vector<QueuePtr>() : catalog->shards(vhost, name);
}

}  // namespace warren::server::session
