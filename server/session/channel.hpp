// One ordered stream of a client's work, whatever its protocol. It ties together the parts that hold the broker's
// rules: QueueOperations, Publisher, Subscriber and Transaction. It lives on its session's event loop.
//
// Every request follows one pattern. It returns an error if it is refused at once. Otherwise it later either calls its
// callback or reports to ChannelHandler::on_error, and waiting() is true until then. A protocol whose commands must
// take effect in order holds the later ones back meanwhile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "server/message/submission.hpp"
#include "server/session/channel_context.hpp"
#include "server/session/consuming/subscriber.hpp"
#include "server/session/publishing/publisher.hpp"
#include "server/session/topology/queue_operations.hpp"
#include "server/session/topology/topology.hpp"
#include "server/session/transaction.hpp"

namespace warren::server::session {

class Channel final : private QueueClient {
 public:
  // The number names the channel in reports and errors.
  Channel(Session& session, ChannelHandler& handler, std::uint16_t number = 1);
  ~Channel() override;

  // Counts the channel in the statistics and against its user's limit, for protocols whose clients open channels.
  Result<> admit(Task done);

  QueueOperations& queues() { return queues_; }
  Publisher& publisher() { return publisher_; }
  const Publisher& publisher() const { return publisher_; }
  Subscriber& subscriber() { return subscriber_; }

  // Declares or deletes an exchange, binds or unbinds. The change's vhost and connection are set to the session's.
  Result<> change_topology(TopologyChange change, Task done);

  // A passive declare. It needs no rights.
  Result<> check_exchange_exists(std::string_view name) const;

  // The next three take effect at once, or at the commit if the channel is transactional.

  // Publishes the message that was given to publisher() piece by piece. Only this way to publish waits for a login
  // service. The others fail with rights_pending().
  Result<> publish_received();

  // Publishes a whole message, and gives the number of queues that it goes to.
  Result<std::size_t> publish(Submission message, bool mandatory);

  // With `multiple`, also every earlier delivery; tag zero then stands for all of them. If those are very many, the
  // channel is_settling() for a while. Publishes and settles may go on meanwhile, but other requests come after it.
  Result<> settle(std::uint64_t tag, bool multiple, Disposition disposition);

  // Publishes at once, for a caller who wants to hear from each queue: every copy is a publish with a confirm of its
  // own. Gives the queues in the order of those confirms' tags.
  Result<std::vector<QueueId>> publish_to_each(Submission message);

  // Publishes at once, straight to one queue, so that the message keeps the exchange and routing key that it has. That
  // takes the same rights as the default exchange does. If there is no such queue, the message is returned.
  Result<> publish_into(std::string_view queue, Publication message);

  // A channel has confirms or transactions, but never both.
  Result<> enable_confirms();
  Result<> enable_transactions();
  bool transactional() const { return transaction_ != nullptr; }
  Result<> commit(Task done);
  Result<> roll_back();

  // For a protocol whose clients keep several transactions open, and publish outside them meanwhile. It drives each
  // itself, and rolls them back before the channel closes. What they commit is confirmed like any other publish.
  std::unique_ptr<Transaction> make_transaction();
  Result<> publish_in(Transaction& transaction, Submission message);

  // PreconditionFailed if the open transaction is large during a memory alarm. Ask under any alarm, and close the
  // channel on an error: a blocked client cannot commit, so what its transaction holds could keep the alarm on for
  // ever.
  Result<> check_transaction_fits_memory() const;

  // For a protocol that checks a right itself, and finds it pending: makes the request again once that is decided.
  Result<> retry_with_rights(std::function<Result<>()> request) {
    return context_.retry_with_rights(std::move(request));
  }

  // Asks the handler for an end_batch().
  void touch() { context_.touch(); }

  // Sends the confirms and grants the credit that the batch has earned.
  void end_batch();

  // Closes in good order. `done` follows when the queues know, so that whatever the client does next, on any node,
  // finds its consumers gone and its messages back. By then the channel is released.
  void close(Task done);

  // Cancels the consumers and requeues the deliveries, and waits for nothing. The channel still counts against its
  // user's limit.
  void detach();

  // The same, and the channel no longer counts.
  void release();

  bool waiting() const { return context_.awaited > 0; }
  bool is_settling() const { return subscriber_.is_settling(); }
  ChannelReport report() const;
  void add_to(VhostTraffic& traffic) const;

 private:
  Actor actor() const override { return context_.session.principal().actor(); }
  void on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) override;
  DeliveryOutcome on_deliveries(QueueId queue, ConsumerId id, std::span<Delivery> deliveries) override;
  void on_cancelled(ConsumerId id) override;
  void on_waiting(ConsumerId id) override;
  void on_credit_returned(ConsumerId id, std::int64_t messages) override;
  void on_reply(const Bytes& payload) override;

  Result<> send_or_hold_routed();
  void finish_closing();

  ChannelContext context_;
  QueueOperations queues_;
  Publisher publisher_;
  Subscriber subscriber_;
  std::unique_ptr<Transaction> transaction_;
  std::optional<ClientCounter::Entry> counted_;
  bool admitted_ = false;
  Task on_closed_;
  Timer close_timer_;
};

}  // namespace warren::server::session
