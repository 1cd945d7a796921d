#include "cli/client/http_client.hpp"

#include <fmt/core.h>

#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <future>

namespace warren::cli {
namespace {

std::string on_the_wire(const web::HttpRequest& request, const Address& server) {
  std::string bytes = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: {}\r\n",
                                  request.method, request.target, server.text(), request.body.size());
  for (const auto& [name, value] : request.headers) bytes += fmt::format("{}: {}\r\n", name, value);
  return bytes + "\r\n" + request.body;
}

// Lives on the client's loop.
class RoundTrip final : public StreamHandler {
 public:
  explicit RoundTrip(Executor& executor) : deadline_(executor) {
    parser_.eager(true);
    parser_.body_limit(UINT64_MAX);
  }

  void send(StreamPtr stream, std::string_view request, Duration timeout) {
    stream_ = std::move(stream);
    stream_->outbox().append(request);
    stream_->start(*this);
    deadline_.start(timeout, [this, timeout] { fail(fmt::format("no answer within {:g} s", seconds_in(timeout))); });
  }
  void fail(std::string cause) { conclude(Error{ErrorCode::Unavailable, std::move(cause)}); }
  std::future<Result<web::HttpResponse>> outcome() { return outcome_.get_future(); }

 private:
  std::size_t on_bytes(std::string_view bytes) override {
    boost::system::error_code failure;
    const std::size_t used = parser_.put(boost::asio::buffer(bytes.data(), bytes.size()), failure);
    if (failure && failure != boost::beast::http::error::need_more) {
      fail("what answers there does not speak HTTP");
    } else if (parser_.is_done()) {
      succeed();
    }
    return used;
  }

  void on_closed(std::error_code cause) override {
    if (!cause && parser_.is_header_done() && parser_.need_eof()) return succeed();
    fail(cause ? cause.message() : "the connection was closed before the answer");
  }

  void succeed() {
    web::HttpResponse response{.status = parser_.get().result_int(), .body = std::move(parser_.get().body())};
    for (const auto& header : parser_.get()) {
      response.headers.emplace_back(std::string(header.name_string()), std::string(header.value()));
    }
    conclude(std::move(response));
  }

  void conclude(Result<web::HttpResponse> result) {
    stream_.reset();
    deadline_.cancel();
    outcome_.set_value(std::move(result));
  }

  boost::beast::http::response_parser<boost::beast::http::string_body> parser_;
  StreamPtr stream_;
  Timer deadline_;
  std::promise<Result<web::HttpResponse>> outcome_;
};

}  // namespace

HttpClient::HttpClient(Address server, TcpNetwork::Options options, Duration timeout)
    : server_(std::move(server)), timeout_(timeout), network_(std::move(options)) {}

Result<web::HttpResponse> HttpClient::send(const web::HttpRequest& request) {
  RoundTrip trip(loop_);
  auto outcome = trip.outcome();
  loop_.post([&] {
    network_.connect(loop_, server_, timeout_, [&](StreamPtr stream, std::error_code failure) {
      if (failure) return trip.fail(failure.message());
      trip.send(std::move(stream), on_the_wire(request, server_), timeout_);
    });
  });
  outcome.wait();
  loop_.run_and_wait([] {});  // The handler that gave the outcome has returned after this.
  return outcome.get();
}

}  // namespace warren::cli
