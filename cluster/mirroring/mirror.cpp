#include "cluster/mirroring/mirror.hpp"

#include <algorithm>

namespace warren::cluster {
namespace {

// Only a faulty master sends anything else, and it must not take its mirrors down.
bool can_append(const Messages& messages, const IdSet& held) {
  const MessageId highest = held.last().value_or(MessageId{});
  MessageId previous;
  return std::ranges::all_of(messages, [&](const Message& message) {
    return std::exchange(previous, message.id) < message.id && (message.id > highest || !held.contains(message.id));
  });
}

}  // namespace

Mirror::Mirror(Surroundings& surroundings, QueueId queue, Replica& replica, const Placement& placement)
    : surroundings_(surroundings),
      queue_(queue),
      replica_(replica),
      master_(placement.master),
      epoch_(placement.epoch) {}

void Mirror::on(const Greeting& greeting) {
  if (greeting.stream.epoch != epoch_ || greeting.stream <= stream_) return;
  stream_ = greeting.stream;
  open_ = true;
  owed_.clear();
  surroundings_.send(master_, queue_, Holding{stream_, replica_.id(), replica_.held().ranges()});
}

void Mirror::on(Batch batch) {
  if (batch.stream.epoch != epoch_) return;
  if (!open_ || batch.stream != stream_) {
    surroundings_.send(master_, queue_, StreamBroken{batch.stream});
    return;
  }

  Changes& changes = batch.changes;
  if (!changes.removed.empty()) replica_.remove(changes.removed);
  if (!can_append(changes.appended, replica_.held())) return break_stream();
  if (!changes.appended.empty()) last_mark_ = replica_.append(changes.appended);
  if (changes.barrier) last_mark_ = replica_.barrier();
  if (changes.memo) memo_ = std::move(*changes.memo);

  if (!owed_.empty() && owed_.back().mark == last_mark_) owed_.pop_back();
  owed_.push_back({last_mark_, batch.position});
  on_secured();
}

void Mirror::on_secured() {
  const auto unsecured = std::ranges::upper_bound(owed_, replica_.secured(), {}, &OwedEcho::mark);
  if (unsecured == owed_.begin()) return;
  surroundings_.send(master_, queue_, Echo{stream_, std::prev(unsecured)->position});
  owed_.erase(owed_.begin(), unsecured);
}

void Mirror::break_stream() {
  if (!std::exchange(open_, false)) return;
  owed_.clear();
  surroundings_.send(master_, queue_, StreamBroken{stream_});
}

}  // namespace warren::cluster
