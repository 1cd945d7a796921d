// An AMQP client connection with one channel: as much as a benchmark needs. It lives on one event loop.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "base/network.hpp"
#include "server/amqp/codec/method_codec.hpp"

namespace warren::cli {

struct BenchBroker {
  Address address;
  std::string user = "guest";
  std::string password = "guest";
  std::string vhost = "/";

  // amqp://USER:PASSWORD@HOST:PORT/VHOST, of which every part may be left out.
  static Result<BenchBroker> parse(std::string_view url);
};

class BenchConnection final : private StreamHandler {
 public:
  static constexpr std::uint16_t channel = 1;

  struct Callbacks {
    std::function<void(Error)> on_failure;
    // Gets the frames that are not answers to call().
    std::function<void(const server::amqp::Frame&)> on_frame = [](const auto&) {};
    Task on_batch = [] {};  // What had arrived has been handled, or what was sent has left.
  };

  BenchConnection(Executor& executor, Network& network, BenchBroker broker, Callbacks callbacks);

  void open(Task done);
  void close(Task done);

  // Calls are answered in order. `done` may be empty.
  template <class Reply, class Method>
  void call(Method method, Task done = {}, std::uint16_t on_channel = channel) {
    server::amqp::put_method(outbox(), on_channel, std::move(method));
    awaited_.emplace_back(Reply::id, std::move(done));
    flush();
  }

  // The payload of the answer to a call, while its `done` runs.
  std::string_view reply() const { return reply_; }

  Buffer& outbox() { return stream_->outbox(); }
  void flush() { stream_->flush(); }
  std::size_t unsent_bytes() const { return stream_->unsent_bytes(); }
  std::uint32_t frame_max_bytes() const { return frame_max_bytes_; }

  // Why the broker takes no publishes. Empty while it does.
  const std::string& blocked() const { return blocked_; }

 private:
  std::size_t on_bytes(std::string_view bytes) override;
  void on_drained() override { callbacks_.on_batch(); }
  void on_closed(std::error_code cause) override;
  bool take_method(std::string_view payload);
  void log_in();
  void tune(std::string_view payload);
  void fail(ErrorCode code, std::string_view cause);

  Executor& executor_;
  Network& network_;
  BenchBroker broker_;
  Callbacks callbacks_;
  StreamPtr stream_;
  std::deque<std::pair<server::amqp::MethodId, Task>> awaited_;
  std::string_view reply_;
  Task on_open_;
  std::uint32_t frame_max_bytes_ = 128 << 10;
  std::string blocked_;
  bool closing_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::cli
