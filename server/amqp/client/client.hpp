// An AMQP 0-9-1 client: one connection, with one channel for messages and another for requests that may be refused. It
// serves shovels, federation and `warren bench`, and lives on one event loop. Do not destroy it from inside a callback.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/network.hpp"
#include "server/amqp/client/content_reader.hpp"
#include "server/amqp/client/uri.hpp"
#include "server/amqp/codec/basic_methods.hpp"
#include "server/amqp/codec/connection_methods.hpp"
#include "server/amqp/codec/topology_methods.hpp"

namespace warren::server::amqp {

class Client final : private StreamHandler {
 public:
  static constexpr std::uint16_t message_channel = 1;

  struct Options {
    Uri uri;
    std::string name;  // As the broker's list of connections shows it.
    std::uint64_t body_max_bytes = UINT32_MAX;
  };

  struct Delivered {
    std::uint64_t tag = 0;
    bool redelivered = false;
  };

  struct Events {
    // The last call. The error begins with the broker's address, and is Unavailable if that could not be reached, or
    // sent the client away.
    std::function<void(Error)> on_failure;
    std::function<void(Delivered, const Envelope&)> on_delivery = [](Delivered, const Envelope&) {};
    std::function<void(std::uint64_t tag, bool multiple, bool accepted)> on_confirm = [](std::uint64_t, bool, bool) {};
    Task on_return = [] {};
    Task on_batch = [] {};  // What had arrived has been handled, or what was sent has left.
    std::function<void(Error)> on_too_large = [](const Error&) {};  // In place of a delivery.
  };

  Client(Executor& executor, Network& network, Options options, Events events);

  void open(Task done);

  // No event follows. `done` is called when the broker has answered, or the connection has ended.
  void close(Task done);

  // A request on the message channel, where a refusal is a failure. `done` may take the reply.
  template <class Reply, class Method, class Done = void (*)()>
  void call(Method method, Done done = [] {}) {
    request<Reply>(message_channel, std::move(method), [done = std::move(done)](const Result<Reply>& reply) {
      if constexpr (std::is_invocable_v<Done, Reply>) {
        done(*reply);
      } else {
        done();
      }
    });
  }

  // A request that the broker may refuse. Later ones that were made before the refusal arrived fail with it.
  template <class Reply, class Method>
  void try_call(Method method, Completion<Reply> done) {
    if (!std::exchange(request_channel_open_, true)) {
      request<ChannelOpenOk>(request_channel, ChannelOpen{}, [](const Result<ChannelOpenOk>&) {});
    }
    request<Reply>(request_channel, std::move(method), std::move(done));
  }

  void publish(const Envelope& message, bool mandatory);
  void acknowledge(std::uint64_t tag, bool multiple) { send(message_channel, BasicAck{tag, multiple}); }

  // For frames of the message channel that the caller has encoded.
  void send_frames(std::string_view frames);
  std::uint32_t frame_max_bytes() const { return frame_max_bytes_; }
  std::size_t unsent_bytes() const { return stream_ ? stream_->unsent_bytes() : 0; }

  // While reading is paused, so are replies.
  void pause_reading(bool paused);

  // Why the broker takes no publishes. Empty while it does.
  const std::string& blocked() const { return blocked_; }
  const std::string& cluster_name() const { return cluster_name_; }

 private:
  static constexpr std::uint16_t request_channel = 2;

  struct Awaited {
    MethodId reply = 0;
    std::function<void(const Result<std::string_view>&)> take;
  };

  template <class Method>
  void send(std::uint16_t channel, Method method) {
    if (!stream_) return;
    put_method(stream_->outbox(), channel, std::move(method));
    stream_->flush();
  }

  template <class Reply, class Method>
  void request(std::uint16_t channel, Method method, Completion<Reply> done) {
    send(channel, std::move(method));
    const auto take = [this, done = std::move(done)](const Result<std::string_view>& payload) {
      if (!payload) return done(payload.error());
      if (const auto reply = read<Reply>(*payload)) done(*reply);
    };
    awaited_on(channel).push_back({Reply::id, take});
  }

  template <class Method>
  std::optional<Method> read(std::string_view payload) {
    auto method = parse_method<Method>(payload);
    if (!method) fail(ErrorCode::Invalid, "sent a malformed frame");
    return method;
  }

  std::deque<Awaited>& awaited_on(std::uint16_t channel) { return channel == request_channel ? requests_ : calls_; }

  std::size_t on_bytes(std::string_view bytes) override;
  void on_drained() override;
  void on_closed(std::error_code cause) override;

  void on_frame(const Frame& frame);
  void on_connection_method(MethodId id, std::string_view payload);
  void on_channel_method(std::uint16_t channel, MethodId id, std::string_view payload);
  void on_channel_closed(std::uint16_t channel, const ChannelClose& close);
  void on_content(const Frame& frame);
  void log_in(const ConnectionStart& start);
  void tune(const ConnectionTune& offer);
  void beat();
  void fail(ErrorCode code, std::string_view cause);
  void end();

  Executor& executor_;
  Network& network_;
  const Options options_;
  Events events_;
  StreamPtr stream_;
  Task on_open_;
  Task on_closed_;
  bool opened_ = false;
  bool closing_ = false;  // It has failed, or was told to close.
  bool request_channel_open_ = false;
  std::deque<Awaited> calls_;
  std::deque<Awaited> requests_;

  ContentReader content_;
  std::optional<Delivered> delivered_;  // Of the message that is arriving. Unset if that is a return.

  std::uint32_t frame_max_bytes_ = 128 << 10;
  std::string cluster_name_;
  std::string blocked_;
  bool paused_ = false;
  int silent_beats_ = 0;
  Timer open_timer_;
  Timer heartbeat_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server::amqp
