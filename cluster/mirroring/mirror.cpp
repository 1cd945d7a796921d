#include "cluster/mirroring/mirror.hpp"
#include "cluster/placement/placed_queue.hpp"

#include <algorithm>
#include <utility>

namespace warren::cluster {
namespace {

// Whether the messages ascend, are new to this replica and are of no later epoch. Only a faulty master sends others,
// and it must not take its mirrors down.
bool can_append(const Messages& messages, const IdSet& held, Epoch epoch) {
  if (!messages.empty() && messages.back().id.epoch > epoch) return false;
  const MessageId highest = held.last().value_or(MessageId{});
  MessageId previous;
  return std::ranges::all_of(messages, [&](const Message& message) {
    return std::exchange(previous, message.id) < message.id && (message.id > highest || !held.contains(message.id));
  });
}

}  // namespace

Mirror::Mirror(MirroringContext& context, QueueId queue, Replica& replica, const Placement& placement)
    : context_(context), queue_(queue), replica_(replica), master_(placement.master), epoch_(placement.epoch) {
  if (const UncheckedCopy* copy = placement.forfeited_on(context.view().self)) forfeited_before_ = copy->before;
}

void Mirror::on_placement(const Placement& placement) {
  promotable_id_ = {};
  for (const auto* replicas : {&placement.in_sync, &placement.eligible}) {
    const auto own = std::ranges::find(*replicas, context_.view().self, &InSyncReplica::node);
    if (own != replicas->end()) promotable_id_ = own->replica;
  }
}

void Mirror::on(const OpenStream& request) {
  if (request.stream.epoch != epoch_ || request.stream <= stream_) return;
  stream_ = request.stream;
  open_ = true;
  first_batch_ = true;
  reported_id_ = replica_.id();
  owed_.clear();
  context_.send(master_, queue_, HeldIds{stream_, replica_.id(), replica_.held().ranges()});
}

void Mirror::on(const HeldIdsRequest& request) {
  if (request.epoch != epoch_) return;
  context_.send(master_, queue_, HeldIds{{epoch_}, replica_.id(), replica_.held().ranges()});
}

void Mirror::on(const ReadRequest& request) {
  constexpr std::size_t most_bytes = 512 << 10;
  if (request.request.epoch != epoch_ || !plausible(request.ids)) return;
  replica_.read(IdSet(request.ids).ranges(), most_bytes,
                lifetime_.guard([this, id = request.request](Messages messages) {
                  context_.send(master_, queue_, ReadReply{id, std::move(messages)});
                }));
}

void Mirror::on(Batch batch) {
  if (batch.stream.epoch != epoch_ || setting_aside_) return;
  if (!open_ || batch.stream != stream_) {
    context_.send(master_, queue_, StreamBroken{batch.stream});
    return;
  }

  Changes& changes = batch.changes;
  if (std::exchange(first_batch_, false) && set_aside_first(changes.removed)) return;
  if (!changes.removed.empty()) replica_.remove(changes.removed);
  if (!can_append(changes.appended, replica_.held(), epoch_)) return break_stream();
  if (!changes.appended.empty()) append(changes.appended);
  if (batch.position.through.epoch <= epoch_) replica_.skip_to(batch.position.through);
  if (changes.barrier) last_mark_ = replica_.barrier();
  if (changes.successor_note) successor_note_ = std::move(*changes.successor_note);

  if (!owed_.empty() && owed_.back().mark == last_mark_) owed_.pop_back();
  owed_.push_back({last_mark_, batch.position, replica_.id()});
  on_synced();
}

// A replica that restarts can find out that its latest messages are missing, but not that a gap among the older ones
// has opened again (rule 10). So a replica that is being refilled takes a new id after each gap that it fills. It joins
// the in-sync set under the last of them, which a disk that has lost the refill does not have.
void Mirror::append(const Messages& messages) {
  const bool fills_gap = messages.front().id <= replica_.highest();
  last_mark_ = replica_.append(messages);
  if (fills_gap && replica_.id() != promotable_id_ &&
      tracks_absent_copies(replica_.durability(), context_.view().level))
    last_mark_ = replica_.change_id();
}

// A stream's first batch removes what the master lacks. If this copy may be the only one of some of that, it is set
// aside, and the stream starts again afterwards. Returns whether that has begun.
bool Mirror::set_aside_first(const IdRanges& removed) {
  const Epoch forfeited_before = std::exchange(forfeited_before_, {});
  if ((!forfeited_before && replica_.highest().epoch <= epoch_) || !plausible(removed)) return false;
  IdSet ids(replica_.held().ranges_between({}, {forfeited_before, 0}));
  ids.insert(IdSet(replica_.held().ranges({epoch_.next(), 0})));
  ids.intersect(IdSet(removed));
  if (ids.empty()) return false;

  setting_aside_ = true;
  const char* reason = forfeited_before ? "the queue was promoted with loss while this copy was away"
                                        : "this copy is newer than the catalog";
  context_.set_aside(queue_, replica_, ids, reason, lifetime_.guard([this, ranges = ids.ranges()] {
    replica_.remove(ranges);
    setting_aside_ = false;
    break_stream();
  }));
  return true;
}

void Mirror::on_synced() {
  const auto unsynced = std::ranges::upper_bound(owed_, replica_.synced(), {}, &PendingAck::mark);
  if (unsynced == owed_.begin()) return;
  const PendingAck& ack = *std::prev(unsynced);
  const bool renewed = std::exchange(reported_id_, ack.replica) != ack.replica;
  context_.send(master_, queue_, BatchAck{stream_, ack.position, renewed ? ack.replica : ReplicaId()});
  owed_.erase(owed_.begin(), unsynced);
}

void Mirror::break_stream() {
  if (!std::exchange(open_, false)) return;
  owed_.clear();
  context_.send(master_, queue_, StreamBroken{stream_});
}

}  // namespace warren::cluster
