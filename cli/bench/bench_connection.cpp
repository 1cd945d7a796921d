#include "cli/bench/bench_connection.hpp"

#include <fmt/core.h>

#include "cli/server_url.hpp"
#include "cli/values.hpp"
#include "server/amqp/codec/connection_methods.hpp"
#include "web/url.hpp"

namespace warren::cli {
namespace amqp = server::amqp;
namespace {

Result<std::string> url_part(std::string_view encoded) {
  auto decoded = web::percent_decode(encoded);
  if (!decoded || encoded.find('/') != std::string_view::npos) {
    return Error{ErrorCode::Invalid, "write / as %2F and % as %25 in a user, a password or a vhost"};
  }
  return decoded;
}

}  // namespace

Result<BenchBroker> BenchBroker::parse(std::string_view url) {
  const auto parts = split_server_url(url, {"amqp://"});
  if (!parts) return Error{ErrorCode::Invalid, "it must begin with amqp://"};

  BenchBroker broker;
  const auto decode_into = [](std::string& field, std::string_view encoded) -> Result<> {
    auto decoded = url_part(encoded);
    WARREN_TRY(decoded);
    if (!decoded->empty()) field = *std::move(decoded);
    return {};
  };
  const std::string_view login = parts->login.value_or("");
  const std::size_t colon = login.find(':');
  WARREN_TRY(decode_into(broker.user, login.substr(0, colon)));
  if (colon != std::string_view::npos) WARREN_TRY(decode_into(broker.password, login.substr(colon + 1)));
  if (!parts->path.empty()) WARREN_TRY(decode_into(broker.vhost, parts->path.substr(1)));
  auto address = parse_address(parts->address, {"127.0.0.1", 5672});
  WARREN_TRY(address);
  broker.address = *std::move(address);
  return broker;
}

BenchConnection::BenchConnection(Executor& executor, Network& network, BenchBroker broker, Callbacks callbacks)
    : executor_(executor), network_(network), broker_(std::move(broker)), callbacks_(std::move(callbacks)) {}

void BenchConnection::open(Task done) {
  on_open_ = std::move(done);
  const auto connected = [this](StreamPtr stream, std::error_code cause) {
    if (!stream) {
      fail(ErrorCode::Unavailable, "cannot be reached: " + cause.message());
      return;
    }
    stream_ = std::move(stream);
    stream_->start(*this);
    outbox().append(amqp::protocol_header);
    flush();
  };
  network_.connect(executor_, broker_.address, 10s, lifetime_.guard(connected));
}

void BenchConnection::close(Task done) {
  closing_ = true;
  call<amqp::ConnectionCloseOk>(amqp::ConnectionClose{.code = 200, .text = "done"}, std::move(done), 0);
}

std::size_t BenchConnection::on_bytes(std::string_view bytes) {
  std::size_t used = 0;
  for (amqp::Frame frame;; used += frame.size()) {
    const amqp::FrameStatus status = amqp::parse_frame(bytes.substr(used), frame_max_bytes_, frame);
    if (status == amqp::FrameStatus::Incomplete) break;
    if (status != amqp::FrameStatus::Complete) {
      fail(ErrorCode::Invalid, "does not speak AMQP 0-9-1");
      return bytes.size();
    }
    const bool taken = frame.type == amqp::FrameType::Method && take_method(frame.payload);
    if (!taken && !closing_) callbacks_.on_frame(frame);
  }
  callbacks_.on_batch();
  return used;
}

void BenchConnection::on_closed(std::error_code cause) {
  if (closing_ && awaited_.empty()) return;
  fail(ErrorCode::Io, "closed the connection" + (cause ? ": " + cause.message() : ""));
}

bool BenchConnection::take_method(std::string_view payload) {
  const amqp::MethodId id = amqp::method_of(payload);
  if (!awaited_.empty() && awaited_.front().first == id) {
    const Task done = std::move(awaited_.front().second);
    awaited_.pop_front();
    reply_ = payload;
    if (done) done();
  } else if (id == amqp::ConnectionStart::id) {
    log_in();
  } else if (id == amqp::ConnectionTune::id) {
    tune(payload);
  } else if (id == amqp::ConnectionClose::id || id == amqp::ChannelClose::id) {
    const auto close = amqp::parse_method<amqp::ConnectionClose>(payload).value_or(amqp::ConnectionClose{});
    fail(ErrorCode::NotAllowed, fmt::format("refused: {} {}", close.code, close.text));
  } else if (id == amqp::ConnectionBlocked::id) {
    blocked_ = amqp::parse_method<amqp::ConnectionBlocked>(payload).value_or(amqp::ConnectionBlocked{}).reason;
  } else if (id == amqp::ConnectionUnblocked::id) {
    blocked_.clear();
  } else {
    return false;
  }
  return true;
}

void BenchConnection::log_in() {
  using server::FieldValue;
  const server::FieldTable capabilities{{"authentication_failure_close", FieldValue::boolean(true)},
                                        {"connection.blocked", FieldValue::boolean(true)},
                                        {"basic.nack", FieldValue::boolean(true)}};
  const std::string response = '\0' + broker_.user + '\0' + broker_.password;
  amqp::put_method(outbox(), 0,
                   amqp::ConnectionStartOk{.client_properties = {{"product", FieldValue::text("warren bench")},
                                                                 {"capabilities", FieldValue::table(capabilities)}},
                                           .mechanism = "PLAIN",
                                           .response = {response},
                                           .locale = "en_US"});
  flush();
}

void BenchConnection::tune(std::string_view payload) {
  const auto offer = amqp::parse_method<amqp::ConnectionTune>(payload).value_or(amqp::ConnectionTune{});
  if (offer.frame_max_bytes >= amqp::frame_min_bytes)
    frame_max_bytes_ = std::min(frame_max_bytes_, offer.frame_max_bytes);
  amqp::put_method(outbox(), 0, amqp::ConnectionTuneOk{.channel_max = channel, .frame_max_bytes = frame_max_bytes_});
  const Task open_channel = [this] { call<amqp::ChannelOpenOk>(amqp::ChannelOpen{}, on_open_); };
  call<amqp::ConnectionOpenOk>(amqp::ConnectionOpen{.vhost = broker_.vhost}, open_channel, 0);
}

void BenchConnection::fail(ErrorCode code, std::string_view cause) {
  callbacks_.on_failure({code, fmt::format("{} {}", broker_.address.text(), cause)});
}

}  // namespace warren::cli
