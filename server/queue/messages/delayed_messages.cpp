#include "server/queue/messages/delayed_messages.hpp"

#include <algorithm>
#include <tuple>

#include "server/queue/messages/replica_scan.hpp"
#include "server/routing/matcher.hpp"

namespace warren::server {
namespace {

constexpr std::size_t most_released_at_once = 1024;

}  // namespace

bool DelayedMessages::Pending::operator>(const Pending& other) const {
  const auto key = [](const Pending& pending) {
    return std::tuple<std::uint64_t, std::int64_t, std::uint64_t>(
        pending.due_ms, -static_cast<std::int64_t>(pending.epochs_ago), pending.counter);
  };
  return key(*this) > key(other);
}

DelayedMessages::DelayedMessages(Executor& executor, const MessageClock& clock, cluster::Replica& replica,
                                 const cluster::Master& master, Task wake)
    : clock_(clock),
      replica_(replica),
      master_(master),
      wake_(std::move(wake)),
      epoch_(master.next_id().epoch),
      timer_(executor) {
  read_inherited();
}

void DelayedMessages::read_inherited() {
  const auto choose = [&replica = replica_, own_first = cluster::MessageId{epoch_, 0}](cluster::MessageId after,
                                                                                       std::uint64_t most) {
    return replica.held().ranges_between(after.next(), own_first, most);
  };
  const auto take = [this](const cluster::Messages& messages) {
    for (const cluster::Message& message : messages) add(message, message.id);
    wake_();
  };
  scan_replica(replica_, {}, {choose, lifetime_.guard(take), [] {}});
}

void DelayedMessages::add(const cluster::Messages& messages, cluster::MessageId first) {
  for (const cluster::Message& message : messages) add(message, std::exchange(first, first.next()));
}

void DelayedMessages::add(const cluster::Message& message, cluster::MessageId id) {
  // The time of arrival was rounded down, and no message may come early.
  const WallTime due = clock_.arrival_of(message) + delay_of(headers_of(message.payload)).value_or(0ms) + 1ms;
  pending_.push(
      {static_cast<std::uint64_t>(due.time_since_epoch().count()), epoch_.value() - id.epoch.value(), id.counter});
}

void DelayedMessages::release(Forwarder& forwarder, WallTime now) {
  if (forwarder.has_waiting()) return;
  for (std::size_t released = 0; !pending_.empty(); ++released, pending_.pop()) {
    const Pending& next = pending_.top();
    const WallTime due{Milliseconds(std::uint64_t{next.due_ms})};
    const cluster::MessageId id{Epoch(epoch_.value() - next.epochs_ago), next.counter};
    if (due > now || released == most_released_at_once) {
      return timer_.start(std::clamp<Milliseconds>(due - now, 0ms, 1min), wake_);
    }
    if (id > master_.committed()) return;
    forwarder.add({id}, Forwarder::Due{});
  }
}

}  // namespace warren::server
