#include "server/amqp/client/client.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "server/amqp/codec/close_reason.hpp"

namespace warren::server::amqp {
namespace {

// Brokers send a message's properties in one frame, even if that exceeds the size that was agreed.
constexpr std::size_t incoming_frame_max_bytes = 16 << 20;

// A beat is half of the heartbeat interval, so this is the two intervals of silence that AMQP allows.
constexpr int silent_beats_max = 4;

constexpr std::uint16_t reply_success = 200;

std::string refusal_text(const auto& close) {
  return fmt::format("refused: {} {}", close.code, text::repair_utf8(close.text));
}

}  // namespace

Client::Client(Executor& executor, Network& network, Options options, Events events)
    : executor_(executor),
      network_(network),
      options_(std::move(options)),
      events_(std::move(events)),
      content_(options_.body_max_bytes),
      open_timer_(executor),
      heartbeat_timer_(executor) {}

void Client::open(Task done) {
  on_open_ = std::move(done);
  const Duration timeout = options_.uri.connection_timeout;
  const auto connected = [this, timeout](StreamPtr stream, std::error_code cause) {
    if (closing_) return;
    if (!stream) return fail(ErrorCode::Unavailable, "cannot be reached: " + cause.message());
    open_timer_.start(timeout, [this] { fail(ErrorCode::Unavailable, "does not answer"); });
    stream_ = std::move(stream);
    stream_->start(*this);
    send_frames(protocol_header);
  };
  network_.connect(executor_, options_.uri.address, timeout, lifetime_.guard(connected));
}

void Client::close(Task done) {
  closing_ = true;
  on_closed_ = std::move(done);
  if (!stream_ || !opened_) return end();
  pause_reading(false);
  send(0, ConnectionClose{.code = reply_success, .text = "done"});
}

void Client::publish(const Envelope& message, bool mandatory) {
  if (!stream_) return;
  send(message_channel, BasicPublish{message.exchange, message.routing_key, mandatory});
  put_content(stream_->outbox(), message_channel, message.properties, message.body, frame_max_bytes_);
}

void Client::send_frames(std::string_view frames) {
  if (!stream_) return;
  stream_->outbox().append(frames);
  stream_->flush();
}

void Client::pause_reading(bool paused) {
  if (!stream_ || std::exchange(paused_, paused) == paused) return;
  paused ? stream_->pause_reading() : stream_->resume_reading();
}

std::size_t Client::on_bytes(std::string_view bytes) {
  silent_beats_ = 0;
  std::size_t used = 0;
  for (Frame frame; stream_; used += frame.size()) {
    const FrameStatus status = parse_frame(bytes.substr(used), incoming_frame_max_bytes, frame);
    if (status == FrameStatus::Incomplete) break;
    if (status != FrameStatus::Complete) {
      fail(ErrorCode::Invalid, "does not speak AMQP 0-9-1");
      end();
      break;
    }
    on_frame(frame);
  }
  if (!closing_) events_.on_batch();
  return used;
}

void Client::on_drained() {
  if (!closing_) events_.on_batch();
}

void Client::on_closed(std::error_code cause) {
  fail(ErrorCode::Io, "closed the connection" + (cause ? ": " + cause.message() : ""));
  end();
}

void Client::on_frame(const Frame& frame) {
  if (frame.type == FrameType::Method && frame.channel == 0) {
    return on_connection_method(method_of(frame.payload), frame.payload);
  }
  if (closing_ || frame.type == FrameType::Heartbeat) return;
  if (frame.type != FrameType::Method) return on_content(frame);
  on_channel_method(frame.channel, method_of(frame.payload), frame.payload);
}

void Client::on_connection_method(MethodId id, std::string_view payload) {
  if (id == ConnectionCloseOk::id) {
    on_closed({});
  } else if (id == ConnectionClose::id) {
    send(0, ConnectionCloseOk{});
    stream_->hurry();
    if (const auto close = read<ConnectionClose>(payload)) {
      const bool forced = ReplyCode{close->code} == ReplyCode::ConnectionForced;
      fail(forced ? ErrorCode::Unavailable : ErrorCode::NotAllowed, refusal_text(*close));
    }
    end();
  } else if (closing_) {
    return;
  } else if (id == ConnectionStart::id) {
    if (const auto start = read<ConnectionStart>(payload)) log_in(*start);
  } else if (id == ConnectionTune::id) {
    if (const auto offer = read<ConnectionTune>(payload)) tune(*offer);
  } else if (id == ConnectionOpenOk::id && !std::exchange(opened_, true)) {
    call<ChannelOpenOk>(ChannelOpen{}, [this] {
      open_timer_.cancel();
      on_open_();
    });
  } else if (id == ConnectionBlocked::id) {
    if (const auto blocked = read<ConnectionBlocked>(payload)) blocked_ = text::repair_utf8(blocked->reason);
  } else if (id == ConnectionUnblocked::id) {
    blocked_.clear();
  }
}

void Client::on_channel_method(std::uint16_t channel, MethodId id, std::string_view payload) {
  std::deque<Awaited>& awaited = awaited_on(channel);
  if (id == BasicDeliver::id) {
    const auto deliver = read<BasicDeliver>(payload);
    if (!deliver) return;
    delivered_ = {deliver->delivery_tag, deliver->redelivered};
    content_.begin(deliver->exchange, deliver->routing_key);
  } else if (id == BasicAck::id) {
    if (const auto ack = read<BasicAck>(payload)) events_.on_confirm(ack->delivery_tag, ack->multiple, true);
  } else if (id == BasicNack::id) {
    if (const auto nack = read<BasicNack>(payload)) events_.on_confirm(nack->delivery_tag, nack->multiple, false);
  } else if (id == BasicReturn::id) {
    delivered_.reset();
    content_.begin({}, {});
  } else if (id == BasicCancel::id) {
    fail(ErrorCode::NotFound, "cancelled the consumer: its queue was deleted, or is out of reach");
  } else if (id == ChannelClose::id) {
    if (const auto close = read<ChannelClose>(payload)) on_channel_closed(channel, *close);
  } else if (!awaited.empty() && awaited.front().reply == id) {
    const Awaited answered = std::move(awaited.front());
    awaited.pop_front();
    answered.take(payload);
  }
}

void Client::on_channel_closed(std::uint16_t channel, const ChannelClose& close) {
  send(channel, ChannelCloseOk{});
  if (channel != request_channel) return fail(ErrorCode::NotAllowed, refusal_text(close));

  request_channel_open_ = false;
  const Error refusal{error_code_of(ReplyCode{close.code}), options_.uri.address.text() + " " + refusal_text(close)};
  for (const Awaited& refused : std::exchange(requests_, {})) {
    if (!closing_) refused.take(refusal);
  }
}

void Client::on_content(const Frame& frame) {
  const auto message = content_.take(frame);
  if (!message && message.error().code == ErrorCode::PreconditionFailed) {
    return delivered_ ? events_.on_too_large(message.error()) : events_.on_return();
  }
  if (!message) return fail(message.error().code, message.error().message);
  if (!message->has_value()) return;
  delivered_ ? events_.on_delivery(*delivered_, **message) : events_.on_return();
  content_.release();
}

void Client::log_in(const ConnectionStart& start) {
  const FieldValue* cluster = find_field(start.server_properties, "cluster_name");
  if (cluster && cluster->as_text()) cluster_name_ = *cluster->as_text();

  FieldTable capabilities;
  for (const char* name : {"authentication_failure_close", "basic.nack", "connection.blocked", "consumer_cancel_notify",
                           "exchange_exchange_bindings", "publisher_confirms"}) {
    capabilities.push_back({name, FieldValue::boolean(true)});
  }
  const Uri& uri = options_.uri;
  const std::string login = '\0' + (uri.user.empty() ? "guest" : uri.user) + '\0' + uri.password.value_or("guest");
  send(0, ConnectionStartOk{.client_properties = {{"product", FieldValue::text("Warren")},
                                                  {"connection_name", FieldValue::text(options_.name)},
                                                  {"capabilities", FieldValue::table(std::move(capabilities))}},
                            .mechanism = uri.logs_in_by_certificate ? "EXTERNAL" : "PLAIN",
                            .response = {uri.logs_in_by_certificate ? std::string_view() : login},
                            .locale = "en_US"});
}

void Client::tune(const ConnectionTune& offer) {
  if (offer.frame_max_bytes >= frame_min_bytes) frame_max_bytes_ = std::min(frame_max_bytes_, offer.frame_max_bytes);
  const auto heartbeat_seconds = static_cast<std::uint16_t>(options_.uri.heartbeat.count());
  send(0, ConnectionTuneOk{request_channel, frame_max_bytes_, heartbeat_seconds});
  const std::string vhost = options_.uri.vhost.value_or("/");
  send(0, ConnectionOpen{.vhost = vhost});
  if (heartbeat_seconds > 0) heartbeat_timer_.start(Duration(options_.uri.heartbeat) / 2, [this] { beat(); });
}

void Client::beat() {
  if (!paused_ && ++silent_beats_ > silent_beats_max) {
    fail(ErrorCode::Io, fmt::format("has been silent for {} s", 2 * options_.uri.heartbeat.count()));
    return end();
  }
  // A broker that is not reading would only let them pile up.
  if (stream_->unsent_bytes() == 0) {
    put_frame(stream_->outbox(), {.type = FrameType::Heartbeat});
    stream_->flush();
  }
  heartbeat_timer_.start(Duration(options_.uri.heartbeat) / 2, [this] { beat(); });
}

// The connection may stay up, so that close() can end it in good order.
void Client::fail(ErrorCode code, std::string_view cause) {
  if (!std::exchange(closing_, true))
    events_.on_failure({code, fmt::format("{} {}", options_.uri.address.text(), cause)});
}

void Client::end() {
  stream_.reset();
  open_timer_.cancel();
  heartbeat_timer_.cancel();
  if (on_closed_) executor_.post(lifetime_.guard(std::exchange(on_closed_, {})));
}

}  // namespace warren::server::amqp
