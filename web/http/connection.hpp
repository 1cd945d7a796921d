// One client of the HTTP server: it reads a request, has it answered, and only then reads the next.
#pragma once

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cstdint>
#include <optional>
#include <string_view>

#include "web/http/server.hpp"

namespace warren::web {

class HttpConnection final : public StreamHandler {
 public:
  // `destroy` ends this object.
  HttpConnection(Executor& executor, StreamPtr stream, HttpHandler& handler, const HttpLimits& limits, Task destroy);

  bool answering() const { return phase_ == Phase::Answering; }
  TimePoint answered_at() const { return answered_at_; }

 private:
  enum class Phase : std::uint8_t { Idle, Head, Body, Answering, Sending, Closing };

  std::size_t on_bytes(std::string_view bytes) override;
  void on_drained() override;
  void on_closed(std::error_code cause) override;

  void await_request();
  void limit_body(std::size_t bytes);
  std::size_t parse(std::string_view bytes);
  void on_head();
  void await_body();
  void on_request();
  HttpRequest head() const;

  void answer(HttpResponse response);
  void append_body(std::string_view piece);
  void send_next_piece();
  void send_outbox();
  void refuse(const HttpResponse& response);
  void refuse(unsigned status, std::string_view reason);
  void close();
  void enter(Phase phase, Duration limit);
  void on_timeout();

  Executor& executor_;
  StreamPtr stream_;
  HttpHandler& handler_;
  const HttpLimits& limits_;
  Task destroy_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  std::size_t body_limit_bytes_ = 0;
  Phase phase_ = Phase::Idle;
  TimePoint answered_at_;
  BodySource rest_;       // Of the answer that is being sent.
  bool chunked_ = false;  // Without chunks, a body of unknown length ends with the connection.
  bool keep_alive_ = false;
  Timer next_piece_;
  Timer deadline_;
  Lifetime lifetime_;
};

}  // namespace warren::web
