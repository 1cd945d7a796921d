// A channel's acknowledgements and rejections, made at once or in a transaction.
#include <fmt/core.h>

#include "server/amqp/channel.hpp"

namespace warren::server::amqp {
namespace {

Disposition disposition_for(bool requeue) { return requeue ? Disposition::Requeue : Disposition::Reject; }

Error not_transactional() { return {ErrorCode::PreconditionFailed, "channel is not transactional"}; }

}  // namespace

Result<> Channel::on(const BasicAck& method) {
  return settle_tag(method.delivery_tag, method.multiple, Disposition::Acknowledge);
}

Result<> Channel::on(const BasicNack& method) {
  return settle_tag(method.delivery_tag, method.multiple, disposition_for(method.requeue));
}

Result<> Channel::on(const BasicReject& method) {
  return settle_tag(method.delivery_tag, false, disposition_for(method.requeue));
}

Result<> Channel::on(const BasicRecover& method) {
  WARREN_TRY(on(BasicRecoverAsync{method.requeue}));
  return reply(BasicRecoverOk{});
}

Result<> Channel::on(const BasicRecoverAsync& method) {
  if (!method.requeue) return Error{ErrorCode::NotImplemented, "requeue=false"};
  deliveries_.take_through(0, [this](const Held& held) { settle(held, Disposition::Requeue); });
  return {};
}

Result<> Channel::settle_tag(std::uint64_t tag, bool multiple, Disposition disposition) {
  const auto visit = [this, disposition](const Held& held) {
    if (!transaction_) return settle(held, disposition);
    transaction_->settled.push_back(held);
    transaction_->dispositions.push_back(disposition);
  };
  if (multiple ? deliveries_.take_through(tag, visit) : deliveries_.take(tag, visit)) return {};
  return Error{ErrorCode::PreconditionFailed, fmt::format("unknown delivery tag {}", tag)};
}

void Channel::settle(const Held& held, Disposition disposition) {
  gateway_.settle(held.queue, held.message, disposition);
  if (disposition == Disposition::Acknowledge) ++counters_.acknowledged;
  if (held.consumer) {
    consumers_.on_settled(held.consumer);
  } else {
    --held_from_gets_;
  }
}

// Gives the queues concerned.
std::set<QueueId> Channel::requeue_all() {
  if (transaction_) roll_back();
  std::set<QueueId> queues;
  deliveries_.take_through(0, [&](const Held& held) {
    queues.insert(held.queue);
    settle(held, Disposition::Requeue);
  });
  return queues;
}

// One timer serves for all deliveries: when it fires, it looks at whichever is the oldest by then.
void Channel::watch_acknowledgements() {
  const Duration timeout = session_.loop.settings.consumer_timeout;
  const auto oldest = deliveries_.oldest();
  if (timer_.pending() || timeout == Duration::zero() || !oldest) return;
  timer_.start_at(*oldest + timeout, [this, timeout] {
    const auto since = deliveries_.oldest();
    if (!since || session_.loop.executor.now() < *since + timeout) return watch_acknowledgements();
    method_ = 0;
    fail({ErrorCode::PreconditionFailed,
          fmt::format("delivery acknowledgement on channel {} timed out. Timeout value used: {} ms. This timeout value "
                      "can be configured, see consumers doc guide to learn more",
                      number_, std::chrono::duration_cast<Milliseconds>(timeout).count())});
  });
}

Result<> Channel::on(const TxSelect&) {
  if (publishes_.confirming()) return Error{ErrorCode::PreconditionFailed, "cannot switch from confirm to tx mode"};
  if (!transaction_) transaction_ = std::make_unique<Transaction>();
  return reply(TxSelectOk{});
}

Result<> Channel::on(const TxRollback&) {
  if (!transaction_) return not_transactional();
  roll_back();
  watch_acknowledgements();
  return reply(TxRollbackOk{});
}

// A blocked client cannot commit, so what its transaction holds could keep a memory alarm on for ever.
void Channel::give_up_transaction() {
  constexpr std::uint64_t harmless_bytes = 1 << 20;
  if (phase_ != Phase::Open || !transaction_ || transaction_->committing || transaction_->bytes <= harmless_bytes)
    return;
  method_ = BasicPublish::id;
  fail({ErrorCode::PreconditionFailed,
        "the transaction is too large for a broker that is low on memory: commit more often"});
}

void Channel::roll_back() {
  deliveries_.put_back(std::move(transaction_->settled));
  *transaction_ = {};
}

// The settles wait for the publishes, so that a crash between the two repeats a message instead of losing one.
Result<> Channel::on(const TxCommit&) {
  if (!transaction_) return not_transactional();
  publishes_.take_refusal();
  follow_redeclared_queues();
  for (Transaction::Publish& pending : std::exchange(transaction_->publishes, {})) {
    publish(std::move(pending.publication), pending.queues, pending.mandatory);
  }
  transaction_->committing = true;
  ++awaited_;
  return {};
}

Result<> Channel::commit_settles() {
  --awaited_;
  wake();
  if (publishes_.take_refusal()) return Error{ErrorCode::PreconditionFailed, "partial tx completion"};

  const Transaction done = std::exchange(*transaction_, {});
  std::set<QueueId> queues;
  for (std::size_t i = 0; i < done.settled.size(); ++i) {
    settle(done.settled[i], done.dispositions[i]);
    queues.insert(done.settled[i].queue);
  }
  for (const QueueId queue : queues) {
    gateway_.secure_settles(client_, queue, await<void>([this, queue](const Result<>& secured) -> Result<> {
                              if (!secured && !is_deleted(queue))
                                return Error{ErrorCode::PreconditionFailed, "partial tx completion"};
                              return reply(TxCommitOk{}, awaited_ > 0);
                            }));
  }
  return reply(TxCommitOk{}, awaited_ > 0);
}

}  // namespace warren::server::amqp
