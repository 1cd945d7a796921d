// Keeps one end of a bridge connected. It tries each URI in turn, and waits longer after each round that fails.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/bridges/endpoints/endpoint.hpp"

namespace warren::server::bridges {

class Reconnector {
 public:
  struct Setup {
    std::vector<amqp::Uri> uris;
    EndpointOptions options;  // Its URI is not looked at.
    Duration longest_delay;   // With zero, it gives up once each URI has failed.

    // `on_failure` tells of each attempt that fails, and of the loss of an endpoint that was ready.
    EndpointEvents events;

    // Declares what the bridge needs, on each new connection.
    std::function<void(Endpoint&, Completion<>)> prepare;
  };

  Reconnector(const Context& context, Setup setup);

  void start() { connect(); }

  // For good.
  void close(Task done);

  // Null unless it is connected and prepared.
  Endpoint* ready() const { return state_ == State::Ready ? endpoint_.get() : nullptr; }

  // The one in use, or the last that was tried.
  const amqp::Uri& uri() const { return setup_.options.uri; }

  // Closes the endpoint, and tries again.
  void fail(const Error& error);

  // The endpoint has proved itself, so the next failure is the first of a new series.
  void on_progress() { failures_ = 0; }

  bool has_given_up() const { return setup_.longest_delay == 0s && failures_ > 0 && !has_untried(); }

 private:
  enum class State : std::uint8_t { Idle, Connecting, Ready, Closing };

  bool has_untried() const { return failures_ % setup_.uris.size() != 0; }
  void connect();
  void close_endpoint();
  void on_endpoint_closed();

  const Context& context_;
  Setup setup_;
  State state_ = State::Idle;
  std::shared_ptr<Endpoint> endpoint_;
  std::size_t attempts_ = 0;
  std::size_t failures_ = 0;  // In a row.
  TimePoint ready_since_;
  Task on_closed_;
  Timer timer_;
  std::unique_ptr<Lifetime> attempt_;
};

}  // namespace warren::server::bridges
