#include "web/http/connection.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <boost/beast/http/error.hpp>
#include <ctime>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"

namespace warren::web {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t unsent_limit_bytes = 64 * 1024;

enum class AfterResponse : std::uint8_t { KeepAlive, Close };

void write_head(const HttpResponse& response, AfterResponse after, WallTime now, Buffer& out) {
  const std::string_view phrase = http::obsolete_reason(http::int_to_status(response.status));
  out.append(fmt::format("HTTP/1.1 {} {}\r\n", response.status, phrase));
  out.append(fmt::format("Date: {:%a, %d %b %Y %T} GMT\r\n", fmt::gmtime(std::time_t{now.time_since_epoch() / 1s})));
  for (const auto& [name, value] : response.headers) {
    WARREN_CHECK(value.find_first_of("\r\n") == std::string::npos, "a header's value is escaped");
    out.append(fmt::format("{}: {}\r\n", name, value));
  }
  if (!response.rest && response.status != 204 && response.status != 304) {
    out.append(fmt::format("Content-Length: {}\r\n", response.body.size()));
  }
  out.append(after == AfterResponse::Close ? "Connection: close\r\n\r\n" : "Connection: keep-alive\r\n\r\n");
}

}  // namespace

HttpConnection::HttpConnection(Executor& executor, StreamPtr stream, HttpHandler& handler, const HttpLimits& limits,
                               Task destroy)
    : executor_(executor),
      stream_(std::move(stream)),
      handler_(handler),
      limits_(limits),
      destroy_(std::move(destroy)),
      next_piece_(executor),
      deadline_(executor) {
  await_request();
  stream_->start(*this);
}

void HttpConnection::await_request() {
  parser_.emplace();
  parser_->header_limit(limits_.header_bytes);
  limit_body(limits_.body_bytes);
  answered_at_ = executor_.now();
  enter(Phase::Idle, limits_.idle);
}

void HttpConnection::limit_body(std::size_t bytes) {
  body_limit_bytes_ = bytes;
  parser_->body_limit(bytes);
}

std::size_t HttpConnection::on_bytes(std::string_view bytes) {
  if (phase_ == Phase::Idle) enter(Phase::Head, limits_.header_time);
  std::size_t used = 0;
  while (used < bytes.size() && (phase_ == Phase::Head || phase_ == Phase::Body)) {
    const std::size_t step = parse(bytes.substr(used));
    if (step == 0) break;
    used += step;
  }
  return phase_ == Phase::Closing ? bytes.size() : used;
}

std::size_t HttpConnection::parse(std::string_view bytes) {
  boost::beast::error_code error;
  const std::size_t used = parser_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);

  // Beast does not bound the line that starts a chunk.
  if (error == http::error::need_more && bytes.size() - used > limits_.header_bytes) error = http::error::header_limit;

  if (error == http::error::header_limit) {
    refuse(431, fmt::format("The headers are longer than {} bytes.", limits_.header_bytes));
  } else if (error == http::error::body_limit) {
    refuse(413, fmt::format("The body is longer than {} bytes.", body_limit_bytes_));
  } else if (error && error != http::error::need_more) {
    refuse(400, fmt::format("This is not an HTTP/1.1 request: {}.", error.message()));
  } else if (parser_->is_done()) {
    on_request();
  } else if (phase_ == Phase::Head && parser_->is_header_done()) {
    on_head();
  }
  return used;
}

void HttpConnection::on_head() {
  if (parser_->content_length().value_or(limits_.body_bytes) <= limits_.unchecked_body_bytes) return await_body();

  enter(Phase::Answering, limits_.transfer_time);
  stream_->pause_reading();
  handler_.admit(head(), lifetime_.guard([this](const Admission& admission) {
    if (phase_ != Phase::Answering) return;
    if (admission.refusal) return refuse(*admission.refusal);
    if (admission.short_body_only) limit_body(std::min(limits_.unchecked_body_bytes, limits_.body_bytes));
    await_body();
    stream_->resume_reading();
  }));
}

void HttpConnection::await_body() {
  enter(Phase::Body, limits_.transfer_time);
  if (boost::beast::iequals(parser_->get()[http::field::expect], "100-continue")) {
    stream_->outbox().append("HTTP/1.1 100 Continue\r\n\r\n");
    stream_->flush();
  }
}

void HttpConnection::on_request() {
  HttpRequest request = head();
  request.body = std::move(parser_->get().body());
  enter(Phase::Answering, limits_.transfer_time);
  stream_->pause_reading();
  handler_.handle(std::move(request), lifetime_.guard([this](HttpResponse response) {
    if (phase_ == Phase::Answering) answer(std::move(response));
  }));
}

HttpRequest HttpConnection::head() const {
  const auto& message = parser_->get();
  HttpRequest request{
      .method = std::string(message.method_string()), .target = std::string(message.target()), .peer = stream_->info()};
  for (const auto& field : message) {
    request.headers.emplace_back(text::lower_case(field.name_string()), std::string(field.value()));
  }
  return request;
}

void HttpConnection::answer(HttpResponse response) {
  constexpr unsigned http_1_1 = 11;
  chunked_ = response.rest && parser_->get().version() >= http_1_1;
  keep_alive_ = parser_->keep_alive() && (!response.rest || chunked_);
  if (chunked_) response.headers.emplace_back("Transfer-Encoding", "chunked");
  write_head(response, keep_alive_ ? AfterResponse::KeepAlive : AfterResponse::Close, executor_.wall_time(),
             stream_->outbox());
  if (parser_->get().method() != http::verb::head) {
    append_body(response.body);
    rest_ = std::move(response.rest);
  }
  send_outbox();
}

void HttpConnection::append_body(std::string_view piece) {
  if (piece.empty()) return;  // An empty chunk would end the body.
  if (chunked_) stream_->outbox().append(fmt::format("{:x}\r\n", piece.size()));
  stream_->outbox().append(piece);
  if (chunked_) stream_->outbox().append("\r\n");
}

void HttpConnection::send_next_piece() {
  std::string piece;
  try {
    if (!rest_(piece)) rest_ = nullptr;
  } catch (const std::exception& failure) {
    // The status has been sent, so only a broken connection can tell the client.
    log::error("an HTTP answer failed part of the way: {}", failure.what());
    return on_closed({});
  }
  append_body(piece);
  if (!rest_ && chunked_) stream_->outbox().append("0\r\n\r\n");
  send_outbox();
}

void HttpConnection::send_outbox() {
  if (!rest_ && !keep_alive_) return close();
  stream_->flush();
  enter(Phase::Sending, limits_.transfer_time);
  if (stream_->unsent_bytes() < unsent_limit_bytes) on_drained();
}

void HttpConnection::on_drained() {
  if (phase_ != Phase::Sending) return;
  // Each piece is a task of its own, so that other requests are answered in between.
  if (rest_) return next_piece_.start(0s, [this] { send_next_piece(); });
  await_request();
  stream_->resume_reading();
}

void HttpConnection::refuse(unsigned status, std::string_view reason) {
  refuse({.status = status,
          .headers = {{"Content-Type", "application/json"}},
          .body = fmt::format(R"({{"error":"bad_request","reason":"{}"}})", reason)});
}

void HttpConnection::refuse(const HttpResponse& response) {
  write_head(response, AfterResponse::Close, executor_.wall_time(), stream_->outbox());
  stream_->outbox().append(response.body);
  close();
}

void HttpConnection::close() {
  enter(Phase::Closing, limits_.transfer_time);
  stream_->finish();
}

void HttpConnection::enter(Phase phase, Duration limit) {
  phase_ = phase;
  deadline_.start(limit, [this] { on_timeout(); });
}

void HttpConnection::on_timeout() {
  if (phase_ == Phase::Head || phase_ == Phase::Body) return refuse(408, "The request did not arrive in time.");
  on_closed({});
}

void HttpConnection::on_closed(std::error_code /*cause*/) { std::exchange(destroy_, nullptr)(); }

}  // namespace warren::web
