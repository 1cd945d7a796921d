// One end of a bridge: a channel to a broker, which is either reached through AMQP or is this very cluster. It lives on
// one event loop.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "server/amqp/client/uri.hpp"
#include "server/bridges/context.hpp"
#include "server/catalog/commands.hpp"
#include "server/message/envelope.hpp"

namespace warren::server::bridges {

struct EndpointOptions {
  amqp::Uri uri;     // With its vhost.
  std::string name;  // For the broker's list of connections.

  // Of a local endpoint. If set, what is published enters this queue, whatever its exchange and routing key.
  std::string only_queue;
};

// Each may close the endpoint, but must not destroy it.
struct EndpointEvents {
  std::function<void(const Error&)> on_failure;
  std::function<void(std::uint64_t tag, bool redelivered, Bytes payload)> on_delivery;
  std::function<void(const Error&)> on_too_large;  // In place of a delivery.
  std::function<void(std::uint64_t tag, bool multiple, bool accepted)> on_confirm;
  Task on_unroutable;  // Before that message's confirm.
  Task on_batch;       // Something has happened, so can_publish() may have changed.
};

struct Subscription {
  std::string queue;
  std::string tag;
  FieldTable arguments;
  std::uint16_t prefetch = 0;
};

struct QueueFigures {
  std::string name;
  std::uint64_t messages = 0;
  std::uint64_t consumers = 0;
};

// The vhosts in these are not looked at.
using RoutingChange = std::variant<DeclareExchange, DeleteExchange, Bind, Unbind>;

class Endpoint {
 public:
  virtual ~Endpoint() = default;

  // Nothing else but close() may be called until `done` has been.
  virtual void open(Task done) = 0;

  // The deliveries that were not acknowledged go back to their queue. Nothing but `done` is called afterwards.
  virtual void close(Task done) = 0;

  virtual std::string cluster_name() const = 0;

  // These take effect in order. A refusal leaves the endpoint usable, but may also fail those that were made after it.
  virtual void change(RoutingChange change, Completion<> done) = 0;
  virtual void inspect_exchange(const std::string& name, Completion<> done) = 0;
  virtual void inspect_queue(const std::string& name, Completion<QueueFigures> done) = 0;
  virtual void declare_queue(DeclareQueue queue, Completion<QueueFigures> done) = 0;
  virtual void delete_queue(const std::string& name, Completion<> done) = 0;

  // If one of the rest is refused, the endpoint fails.
  virtual void consume(const Subscription& subscription, Task done) = 0;
  virtual void cancel(const std::string& tag, Task done) = 0;
  virtual void acknowledge_through(std::uint64_t tag) = 0;

  // While deliveries are held back, answers to requests may be too.
  virtual void hold_deliveries(bool held) = 0;

  // Publishes are confirmed, with tags from 1.
  virtual bool can_publish() = 0;
  virtual void publish(const Envelope& message) = 0;

  // Why the broker wants no more publishes. Empty while it does.
  virtual std::string blocked() const = 0;
};

std::shared_ptr<Endpoint> make_remote_endpoint(const Context& context, EndpointOptions options, EndpointEvents events);
std::shared_ptr<Endpoint> make_local_endpoint(const Context& context, EndpointOptions options, EndpointEvents events);

// Declares the queue only if it is missing, so that one which exists may have any arguments.
void find_or_declare_queue(Endpoint& endpoint, const DeclareQueue& queue, const Completion<QueueFigures>& done);

// For a step in a series. It passes an error on to `done`, and otherwise calls `next`, with the result if there is one.
template <class T = void>
Completion<T> then(auto done, auto next) {
  return [done = std::move(done), next = std::move(next)](const Result<T>& result) {
    if (!result) return done(result.error());
    if constexpr (std::is_void_v<T>) {
      next();
    } else {
      next(*result);
    }
  };
}

}  // namespace warren::server::bridges
