// One AMQP channel: it turns frames into calls of a session::Channel, and what that reports back into frames. The
// broker's rules are all in the session layer. Frames are handled strictly in order: while the channel is waiting() for
// a queue or for the catalog, its connection holds the later ones back. Answers keep that order too: whatever a
// frame has made due, such as a confirm or a delivery, is sent before the answer to a later one.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "server/amqp/channel/connection_context.hpp"
#include "server/amqp/codec/basic_methods.hpp"
#include "server/amqp/codec/connection_methods.hpp"
#include "server/amqp/codec/topology_methods.hpp"
#include "server/session/channel.hpp"

namespace warren::server::amqp {

class Channel final : private session::ChannelHandler {
 public:
  // Answers channel.open.
  Channel(ConnectionContext& connection, std::uint16_t number);

  void on_frame(const Frame& frame);

  // `first` is what the channel was last given. If that was a publish, this takes some of its PublishRun from `input`.
  void take_run(std::string_view first, std::string_view& input);

  void end_batch() { session_channel_.end_batch(); }

  // For a connection that is closing in good order: as channel.close, but with no answer.
  void wind_down();

  // Gives up at once all that the channel holds.
  void release();

  void close_if_transaction_is_large();

  bool waiting() const { return phase_ == Phase::WindingDown || (phase_ == Phase::Open && session_channel_.waiting()); }

  // Whether the frame must be kept for later.
  bool holds_back(const Frame& frame) const {
    return waiting() || (session_channel_.publisher().holds_returns() && is_request(frame));
  }

  // For a connection that is about to fail: sends the confirms and returns that are due.
  void send_all_answers() {
    if (phase_ == Phase::Open) session_channel_.publisher().send_all_answers();
  }

  bool closed() const { return phase_ == Phase::Closed; }
  const session::Channel& session_channel() const { return session_channel_; }

 private:
  enum class Phase : std::uint8_t {
    Open,
    WindingDown,  // The client has asked to close, and the queues are being told.
    Failed,       // The client has been sent channel.close, and all but its answer is ignored.
    Closed,
  };

  // channel.cpp: opening, closing and errors.
  static bool is_request(const Frame& frame);
  void on_method(std::string_view payload);
  template <class... Methods>
  bool dispatch(std::string_view payload);
  void on_frame_after_failure(const Frame& frame);
  Result<> on(const ChannelOpen&);
  Result<> on(const ChannelFlow& method);
  Result<> on(const ChannelClose&);
  Result<> on(const AccessRequest&);
  void request_end_of_batch() override { connection_.wake(number_); }
  void on_error(const Error& error) override;
  Error explain_unavailable(const Queue& queue, const Error& error) const override;
  void refuse_frame(ReplyCode code, std::string detail);
  void check(const Result<>& outcome) {
    if (!outcome) on_error(outcome.error());
  }

  template <class Method>
  void send(Method method, bool no_wait = false) {
    if (!no_wait) connection_.output.send(number_, std::move(method));
  }

  // A callback that sends a reply which has no arguments.
  template <class Reply>
  Task replying(bool no_wait = false) {
    return [this, no_wait] { send(Reply{}, no_wait); };
  }

  // channel_topology.cpp: the classes `exchange` and `queue`.
  Result<> on(const ExchangeDeclare& method);
  Result<> on(const ExchangeDelete& method);
  Result<> on(const ExchangeBind& method);
  Result<> on(const ExchangeUnbind& method);
  Result<> on(const QueueDeclare& method);
  Result<> on(const QueueBind& method);
  Result<> on(const QueueUnbind& method);
  Result<> on(const QueuePurge& method);
  Result<> on(const QueueDelete& method);
  Result<std::string> queue_name_or_latest(std::string_view name) const;

  // channel_publishing.cpp: publishes, confirms and transactions.
  Result<> on(const BasicPublish& method);
  Result<> on(const ConfirmSelect& method);
  Result<> on(const TxSelect&);
  Result<> on(const TxCommit&);
  Result<> on(const TxRollback&);
  void on_content(const Frame& frame);
  void on_header(std::string_view payload);
  void on_body(std::string_view payload);
  void on_confirms(std::span<const session::Confirm> confirms) override;
  void on_returned(const Envelope& message) override;

  // channel_consuming.cpp: consumers, gets and acknowledgements.
  Result<> on(const BasicQos& method);
  Result<> on(const BasicConsume& method);
  Result<> on(const BasicCancel& method);
  Result<> on(const BasicGet& method);
  Result<> on(const BasicAck& method);
  Result<> on(const BasicNack& method);
  Result<> on(const BasicReject& method);
  Result<> on(const BasicRecover& method);
  Result<> on(const BasicRecoverAsync& method);
  void answer_get(const session::GetResult& result);
  void on_deliveries(const session::Consumer& consumer, std::uint64_t first_tag,
                     std::span<Delivery> deliveries) override;
  bool on_direct_reply(std::string_view consumer_tag, std::uint64_t tag, const Envelope& message) override;
  void on_cancelled(const session::Consumer& consumer) override;
  void on_acknowledgement_timeout(const Error& error) override;
  bool client_keeps_up() override;

  ConnectionContext& connection_;
  const std::uint16_t number_;
  Phase phase_ = Phase::Open;
  FrameType expected_ = FrameType::Method;  // A publish is followed by a header, and that by its body.
  MethodId method_ = ChannelOpen::id;       // The one being handled, which an error names as its cause.
  bool answers_close_ = false;
  std::string latest_queue_;  // The one last declared, for which an empty name stands.
  session::Channel session_channel_;
};

// AMQP's counts have 32 bits.
inline std::uint32_t clamp_count(std::uint64_t count) {
  return count > UINT32_MAX ? UINT32_MAX : static_cast<std::uint32_t>(count);
}

}  // namespace warren::server::amqp
