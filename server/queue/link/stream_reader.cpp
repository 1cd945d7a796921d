#include "server/queue/link/stream_reader.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace warren::server {
namespace {

// A reader keeps up to two pages. They start small and double while its consumer has to wait for them, so a slow
// consumer costs little memory however far behind it is. A message that exceeds the reader's share of the loop's memory
// is fetched only when it can be delivered at once.
constexpr std::size_t smallest_page_bytes = 16 << 10;
constexpr std::size_t largest_page_bytes = 512 << 10;
constexpr std::size_t page_bytes_per_loop = 4 << 20;

// A lost request is nearly always noticed sooner, by what lost it.
constexpr Duration page_timeout = 5s;

}  // namespace

StreamReader::StreamReader(LinkParts& parts, const StreamView& stream, ClientId client, const ConsumerState& consumer,
                           Epoch number, Task on_changed)
    : parts_(parts),
      stream_(stream),
      client_(client),
      consumer_(consumer.id),
      options_(*consumer.options.stream),
      number_(number),
      on_changed_(std::move(on_changed)),
      page_bytes_(smallest_page_bytes),
      credit_(consumer.options.credit),
      on_demand_(consumer.options.on_demand),
      advance_(parts.context.executor, [this] { advance(); }),
      retry_(parts.context.executor) {
  ++parts_.stream_readers;
}

void StreamReader::start(const StreamStarted& started) {
  if (state_ != State::Starting) return;
  state_ = State::Running;
  cursor_ = started.cursor;
  read_through_ = started.offset;
  note_change();
  advance_.request();
}

void StreamReader::stop() {
  state_ = State::Stopped;
  read_through_ = next_offset();
  unread_.clear();
  asked_ = {};
  retry_.cancel();
}

void StreamReader::grant(Credit credit) {
  credit_ = {credit_.messages + credit.messages, credit_.bytes + credit.bytes};
  if (credit.messages > 0) told_waiting_ = false;
  advance_.request();
}

void StreamReader::set_on_demand(bool on_demand) {
  on_demand_ = returns_credit_ = on_demand;
  told_waiting_ = false;
  advance_.request();
}

// A requeued message is not delivered again. A named consumer resumes at it all the same, unless it goes on to
// acknowledge a later one. What a closing channel requeues is never passed over like that, since it was not dealt with.
void StreamReader::settle(cluster::MessageId delivery, Disposition disposition) {
  if (!held_.erase(delivery)) return;
  const std::uint64_t offset = delivery.counter;
  if (disposition == Disposition::Requeue) {
    const auto [lowest, highest] = requeued_.value_or(std::pair(offset, offset));
    requeued_ = {std::min(lowest, offset), std::max(highest, offset)};
  } else if (requeued_ && offset > requeued_->first && state_ == State::Running) {
    requeued_->first = offset + 1;
    if (offset > requeued_->second) requeued_.reset();
  }
  if (disposition == Disposition::Acknowledge) ++acknowledged_;
  note_change();
}

void StreamReader::on(StreamPage page) {
  if (!asked_ || page.number != last_request_) return;
  if (page.refused) {
    // A master refuses only once it has ceased to lead. Its successor will be heard of.
    if (asked_ != stream_.master) request_page(stream_.master);
    return;
  }

  retry_.cancel();
  const NodeId source = std::exchange(asked_, {});
  advance_.request();
  reads_ahead_ = page.messages.size() != 1 || page.messages.front().payload.size() <= memory_share();
  if (!reads_ahead_ && !(unread_.empty() && has_credit())) return;

  const bool consumer_waits = unread_.empty() && (credit_.messages > 0 || on_demand_);
  if (consumer_waits && page.through < stream_.through) page_bytes_ = std::min(2 * page_bytes_, largest_page_bytes);
  source_ = source;
  cursor_.after = std::max(cursor_.after, page.through);
  cursor_.seek = false;
  if (page.next_offset > 0) read_through_ = std::max(cursor_.offset, page.next_offset);
  for (Delivery& message : page.messages) {
    message.id.epoch = number_;
    unread_bytes_ += message.cost();
    unread_.push_back(std::move(message));
  }
  note_change();
}

void StreamReader::on_interrupted() {
  asked_ = {};
  retry_.cancel();
  if (state_ != State::Starting) note_change();
}

void StreamReader::advance() {
  if (state_ == State::Running) deliver();
  if (state_ == State::Running && on_demand_) balance_demand();
  const bool has_room = reads_ahead_ ? unread_bytes_ < page_bytes_ : has_credit();
  if (state_ != State::Running || asked_ || !has_room || !stream_.queue || !is_behind()) return;
  const NodeId self = parts_.context.view->self;
  request_page(stream_.queue->placement.includes(self) ? self : stream_.master);
}

void StreamReader::deliver() {
  std::vector<Delivery> deliveries;
  for (; !unread_.empty() && has_credit(); unread_.pop_front()) {
    const std::int64_t cost = unread_.front().cost();
    credit_ = {credit_.messages - 1, credit_.bytes - cost};
    unread_bytes_ -= cost;
    held_.insert(unread_.front().id);
    deliveries.push_back(std::move(unread_.front()));
  }
  if (deliveries.empty()) return;
  delivered_ += deliveries.size();
  note_change();

  QueueClient* client = parts_.client(client_);
  const DeliveryOutcome outcome =
      client ? client->on_deliveries(stream_.id, consumer_, deliveries) : DeliveryOutcome::Declined;
  if (outcome == DeliveryOutcome::Held) return;
  if (outcome == DeliveryOutcome::Declined) stop();  // They cannot be delivered again, so going on would leave a gap.
  for (const Delivery& delivery : deliveries) {
    settle(delivery.id, outcome == DeliveryOutcome::Consumed ? Disposition::Acknowledge : Disposition::Requeue);
  }
}

// What Consumers::balance_demand() does for a queue's consumers.
void StreamReader::balance_demand() {
  QueueClient* client = parts_.client(client_);
  if (!client) return;
  const bool has_more = !unread_.empty() || (!reads_ahead_ && is_behind());
  if ((std::exchange(returns_credit_, false) || !has_more) && credit_.messages > 0) {
    client->on_credit_returned(consumer_, std::exchange(credit_.messages, 0));
  }
  if (has_more && credit_.messages <= 0 && !std::exchange(told_waiting_, true)) client->on_waiting(consumer_);
}

std::size_t StreamReader::memory_share() const {
  return std::max(smallest_page_bytes, page_bytes_per_loop / parts_.stream_readers);
}

void StreamReader::request_page(NodeId source) {
  page_bytes_ = std::min(page_bytes_, memory_share());
  asked_ = source;
  retry_.start(page_timeout, [this] {
    on_interrupted();
    wake();
  });
  parts_.context.transport.send(LoopAddress::of(source, stream_.id), stream_.id,
                                ReadStream{{parts_.origin, consumer_},
                                           ++last_request_,
                                           stream_.epoch,
                                           stream_.through,
                                           cursor_,
                                           options_.filter,
                                           static_cast<std::uint32_t>(page_bytes_)});
}

void StreamReader::note_change() {
  if (!std::exchange(changed_, true)) on_changed_();
}

std::uint64_t StreamReader::resume_offset() const {
  const std::uint64_t first_held = held_.empty() ? next_offset() : held_.first()->counter;
  return requeued_ ? std::min(first_held, requeued_->first) : first_held;
}

StreamProgress StreamReader::take_progress() {
  changed_ = false;
  // Until it has read, its offset is only what a master expected.
  return {consumer_,
          next_offset(),
          held_.size(),
          source_,
          std::exchange(delivered_, 0),
          std::exchange(acknowledged_, 0),
          source_ ? options_.name : "",
          resume_offset()};
}

}  // namespace warren::server
