// One AMQP channel. It handles its frames strictly in order: while it is waiting() for a queue or for the catalog,
// its connection keeps the later ones back. The channel_*.cpp files each hold one family of methods.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/amqp/basic_methods.hpp"
#include "server/amqp/census.hpp"
#include "server/amqp/connection_methods.hpp"
#include "server/amqp/consumers.hpp"
#include "server/amqp/delivery_ledger.hpp"
#include "server/amqp/publish_ledger.hpp"
#include "server/amqp/router.hpp"
#include "server/amqp/session.hpp"
#include "server/amqp/shard_choice.hpp"
#include "server/amqp/topology_methods.hpp"
#include "server/catalog/commands.hpp"
#include "server/catalog/permissions.hpp"
#include "server/message/properties.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server::amqp {

class Channel final : private QueueClient {
 public:
  // Answers channel.open.
  Channel(Session& session, std::uint16_t number);
  ~Channel() override;

  void on_frame(const Frame& frame);

  // `first` is what the channel was last given. If that was a publish, this takes some of its PublishRun from `input`.
  void take_repeats(std::string_view first, std::string_view& input);

  // Sends the confirms and grants the credit that the batch has earned.
  void end_batch();

  // For a connection that is closing in good order: as channel.close, but with no answer.
  void wind_down();

  // Gives up at once all that the channel holds.
  void release();

  // Closes the channel if it has a large open transaction.
  void give_up_transaction();

  bool waiting() const { return phase_ == Phase::WindingDown || (phase_ == Phase::Open && awaited_ > 0); }
  bool closed() const { return phase_ == Phase::Closed; }
  const MessageCounters& counters() const { return counters_; }
  std::size_t consumer_count() const { return consumers_.all().size(); }
  ChannelReport report() const;

 private:
  enum class Phase : std::uint8_t {
    Open,
    WindingDown,  // The client has asked to close, and the queues are being told.
    Failed,       // The client has been sent channel.close, and all but its answer is ignored.
    Closed,
  };

  // The message whose frames are arriving.
  struct Incoming {
    FrameType expected = FrameType::Method;
    bool mandatory = false;
    bool has_copy_keys = false;
    bool readdressed = false;
    std::optional<Milliseconds> expiration;
    std::size_t missing_bytes = 0;
    Publication publication;
  };

  struct Transaction {
    struct Publish {
      Publication publication;
      std::vector<QueueId> queues;
      bool mandatory = false;
    };
    std::vector<Publish> publishes;
    std::map<QueueId, std::string> queue_names;  // Of those that they were routed to.
    std::uint64_t bytes = 0;
    std::vector<Held> settled;
    std::vector<Disposition> dispositions;  // One for each of those.
    bool committing = false;                // Its publishes are with the queues.
  };

  struct ReplyConsumer {
    ReplyConsumer(Census& census, std::string consumer_tag, const std::string& address)
        : tag(std::move(consumer_tag)), name(address), entry(census, {Census::Kind::ReplyConsumers, address}) {}

    std::string tag;
    std::string name;
    Census::Entry entry;
  };

  // channel.cpp
  void open();
  void on_method(std::string_view payload);
  template <class... Methods>
  bool dispatch(std::string_view payload);
  void on_frame_after_failure(const Frame& frame);
  Result<> on(const ChannelOpen&);
  Result<> on(const ChannelFlow& method);
  Result<> on(const ChannelClose&);
  Result<> on(const AccessRequest&);
  void finish_winding_down();
  void let_go();
  void fail(const Error& error);
  void check(const Result<>& outcome) {
    if (!outcome) fail(outcome.error());
  }
  void refuse_frame(ReplyCode code, std::string detail);
  void wake();
  Result<> permit(Right right, Resource type, std::string_view name) const;

  template <class Method>
  Result<> reply(Method method, bool no_wait = false) {
    if (!no_wait) session_.output.send(number_, std::move(method));
    return {};
  }

  // A completion for which the channel waits. `then` may fail the channel, or wait for something further.
  template <class T, class Then>
  Completion<T> await(Then then) {
    ++awaited_;
    return lifetime_.guard([this, then = std::move(then)](Result<T> result) mutable {
      --awaited_;
      if (phase_ == Phase::Open) check(then(std::move(result)));
      wake();
    });
  }

  // channel_exchanges.cpp
  Result<> on(const ExchangeDeclare& method);
  Result<> on(const ExchangeDelete& method);
  Result<> on(const ExchangeBind& method);
  Result<> on(const ExchangeUnbind& method);
  Result<> on(const QueueBind& method);
  Result<> on(const QueueUnbind& method);
  template <class Change, class Answer>
  Result<> change_binding(Binding binding, bool no_wait);
  template <class Answer, class Change>
  Result<> change_catalog(Change change, bool no_wait);

  // channel_queues.cpp
  Result<> on(const QueueDeclare& method);
  Result<> on(const QueuePurge& method);
  Result<> on(const QueueDelete& method);
  Result<> declare_once_free(const DeclareQueue& command, bool no_wait, TimePoint deadline);
  Result<> declare_queue(const DeclareQueue& command, bool no_wait);
  Result<> declare_passively(const std::string& name, bool no_wait);
  Result<> declare_reply_queue(const std::string& name, bool no_wait);
  Result<> answer_declare(const std::string& name, QueueCounts counts, bool no_wait);
  Result<std::string> queue_name_or_latest(std::string_view name) const;
  Result<QueuePtr> find_queue(std::string_view name) const;
  using QueueUser = std::function<Result<>(const QueuePtr&)>;
  Result<> with_queue(std::string_view name, ShardUse use, const QueueUser& then);
  std::vector<QueuePtr> shards_named(std::string_view name) const;
  bool is_deleted(QueueId queue) const;
  Error queue_error(const Queue& queue, const Error& error) const;

  // channel_publishing.cpp
  Result<> on(const BasicPublish& method);
  Result<> on(const ConfirmSelect& method);
  void on_content(const Frame& frame);
  void on_header(std::string_view payload);
  void on_body(std::string_view payload);
  Result<> begin_message(const ContentHeader& header, const Properties& properties);
  Result<> check_user_id(std::string_view user_id) const;
  Result<> finish_message();
  Result<> route(Publication publication, std::string_view properties, std::span<const std::string> copy_keys);
  void publish(Publication publication, std::span<const QueueId> queues, bool mandatory);
  void send_to_queues(Publication&& publication, std::span<const QueueId> queues);
  void publish_repeats(const Bytes& head, std::span<const std::string_view> bodies, std::size_t payload_bytes);
  void publish_past_queues(const Bytes& payload, bool mandatory);
  void on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) override;
  void send_confirms();
  void charge_unanswered(std::uint64_t bytes);

  // channel_consuming.cpp
  Result<> on(const BasicQos& method);
  Result<> on(const BasicConsume& method);
  Result<> on(const BasicCancel& method);
  Result<> on(const BasicGet& method);
  Result<> consume(const QueuePtr& queue, Consumer consumer, bool no_wait);
  Result<> after_own_publishes(QueueId queue, const std::function<Result<>()>& then);
  Result<> consume_replies(const BasicConsume& method, const std::string& tag);
  void answer_get(const Queue& queue, Fetched& fetched, bool no_ack);
  void forget_consumer(ConsumerId id);
  Reception on_deliveries(QueueId queue, ConsumerId id, std::span<Delivery> deliveries) override;
  void on_cancelled(ConsumerId id) override;
  void on_waiting(ConsumerId id) override;
  void on_credit_returned(ConsumerId id, std::int64_t messages) override;
  void on_reply(const Bytes& payload) override;
  void grant_credit();
  Consumers::Pace pace();

  // channel_settling.cpp
  Result<> on(const BasicAck& method);
  Result<> on(const BasicNack& method);
  Result<> on(const BasicReject& method);
  Result<> on(const BasicRecover& method);
  Result<> on(const BasicRecoverAsync& method);
  Result<> on(const TxSelect&);
  Result<> on(const TxCommit&);
  Result<> on(const TxRollback&);
  Result<> settle_tag(std::uint64_t tag, bool multiple, Disposition disposition);
  void settle(const Held& held, Disposition disposition);
  std::set<QueueId> requeue_all();
  void roll_back();
  void follow_redeclared_queues();
  Result<> commit_settles();
  void watch_acknowledgements();

  Session& session_;
  Gateway& gateway_;
  const std::uint16_t number_;
  ClientId client_;  // Zero once it has let go.
  Phase phase_ = Phase::Open;
  MethodId method_ = ChannelOpen::id;  // The one being handled.
  std::size_t awaited_ = 0;
  bool woken_ = false;
  bool answers_close_ = false;
  std::string latest_queue_;

  Incoming incoming_;
  Router router_;
  PublishLedger publishes_;
  std::uint64_t charged_bytes_ = 0;  // This channel's part of its session's and its loop's unanswered_bytes.
  std::unique_ptr<Transaction> transaction_;

  Consumers consumers_;
  std::unique_ptr<ReplyConsumer> reply_consumer_;
  std::uint16_t prefetch_ = 0;  // For consumers yet to start.
  DeliveryLedger deliveries_;
  std::uint64_t last_tag_ = 0;
  std::uint64_t held_from_gets_ = 0;

  MessageCounters counters_;
  std::optional<Census::Entry> census_entry_;
  Timer declare_timer_;
  Timer timer_;  // For the oldest delivery to be settled, and later for winding down.
  Lifetime lifetime_;
};

// AMQP's counts have 32 bits.
inline std::uint32_t clamp_count(std::uint64_t count) {
  return count > UINT32_MAX ? UINT32_MAX : static_cast<std::uint32_t>(count);
}

// RabbitMQ drops line breaks from the names of queues and exchanges.
std::string without_line_breaks(std::string_view name);

}  // namespace warren::server::amqp
