// An endpoint in this cluster, which uses the session layer as a protocol does.
#include <fmt/core.h>
#include <deque>
#include <optional>

#include "server/bridges/endpoints/endpoint.hpp"
#include "server/bridges/endpoints/local_connection.hpp"
#include "server/message/properties.hpp"
#include "server/message/submission.hpp"

namespace warren::server::bridges {
namespace {

class LocalEndpoint final : public Endpoint,
                            public LocalConnection::Owner,
                            public std::enable_shared_from_this<LocalEndpoint> {
 public:
  LocalEndpoint(const Context& context, EndpointOptions options, EndpointEvents events)
      : context_(context),
        options_(std::move(options)),
        events_(std::move(events)),
        batch_end_(context.executor, [this] { end_batch(); }) {}

  void open(Task done) override {
    auto connection = std::make_unique<LocalConnection>(context_, options_, shared_from_this());
    connection_ = connection.get();
    context_.sessions.add(std::move(connection));
    on_request_refused_ = [this](const Error& error) { on_failure(error); };
    connection_->open(std::move(done));
  }

  void close(Task done) override {
    closed_ = true;
    connection_ ? connection_->close(std::move(done)) : context_.executor.post(std::move(done));
  }

  std::string cluster_name() const override { return context_.metadata.read()->cluster_name(); }

  void change(RoutingChange change, Completion<> done) override {
    const auto general = std::visit([](const auto& command) { return session::TopologyChange(command); }, change);
    request(done, [this, general, done] { return channel().change_topology(general, [done] { done({}); }); });
  }

  void inspect_exchange(const std::string& name, Completion<> done) override {
    request(done, [this, name, done]() -> Result<> {
      WARREN_TRY(channel().check_exchange_exists(name));
      return session::succeed(done, Result<>());
    });
  }

  void inspect_queue(const std::string& name, Completion<QueueFigures> done) override {
    request(done, [this, name, done] { return channel().queues().inspect(name, with_figures(done)); });
  }

  void declare_queue(DeclareQueue queue, Completion<QueueFigures> done) override {
    request(done, [this, queue, done] { return channel().queues().declare(queue, with_figures(done)); });
  }

  void delete_queue(const std::string& name, Completion<> done) override {
    request(done,
            [this, name, done] { return channel().queues().remove(name, {}, [done](std::uint64_t) { done({}); }); });
  }

  void consume(const Subscription& subscription, Task done) override {
    request([this](const Error& error) { on_failure(error); },
            [this, subscription, done] {
              channel().subscriber().set_prefetch(subscription.prefetch);
              return channel().subscriber().consume(
                  {.queue = subscription.queue, .tag = subscription.tag, .arguments = subscription.arguments},
                  [done](const std::string&) { done(); });
            });
  }

  void cancel(const std::string& tag, Task done) override {
    request([this](const Error& error) { on_failure(error); },
            [this, tag, done] { return channel().subscriber().cancel(tag, done); });
  }

  void acknowledge_through(std::uint64_t tag) override {
    if (usable()) fail_if(channel().settle(tag, true, Disposition::Acknowledge));
  }

  void hold_deliveries(bool held) override {
    if (std::exchange(held_, held) && !held) batch_end_.request();
  }

  // What a bridge holds is in memory already, and publishing it is the only way to free that.
  bool can_publish() override {
    const auto& alarm = context_.sessions.context().alarm;
    return usable() && !(alarm && alarm->disk) && context_.sessions.may_read(connection_->session());
  }

  void publish(const Envelope& message) override {
    fail_if(options_.only_queue.empty() ? route(message) : enqueue(message));
  }

  std::string blocked() const override {
    const auto& alarm = context_.sessions.context().alarm;
    return std::string(alarm ? alarm->text() : "");
  }

 private:
  struct Request {
    std::function<void(const Error&)> on_refused;
    std::function<Result<>()> start;
  };

  bool usable() const { return connection_ != nullptr && !closed_ && !failed_; }
  session::Channel& channel() { return *connection_->channel(); }

  static session::OnSuccess<const session::QueueStatus&> with_figures(const Completion<QueueFigures>& done) {
    return [done](const session::QueueStatus& queue) {
      done(QueueFigures{queue.name, queue.counts.ready, queue.counts.consumers});
    };
  }

  // A channel takes one request at a time.
  void request(std::function<void(const Error&)> on_refused, std::function<Result<>()> start) {
    requests_.push_back({std::move(on_refused), std::move(start)});
    batch_end_.request();
  }

  void end_batch() {
    if (!connection_ || !connection_->channel()) return;
    channel().end_batch();
    while (usable() && !requests_.empty() && !channel().waiting() && !channel().is_settling() &&
           context_.sessions.serving()) {
      const Request next = std::move(requests_.front());
      requests_.pop_front();
      on_request_refused_ = next.on_refused;
      if (const Result<> started = next.start(); !started) on_error(started.error());
    }
    if (usable()) events_.on_batch();
  }

  Result<> route(const Envelope& message) {
    const auto properties = Properties::parse(message.properties);
    if (!properties) return Error{ErrorCode::Invalid, "a message's properties are malformed"};
    WARREN_TRY(check_table(properties->headers.value_or("")));
    if (auto fault = session::find_properties_fault(connection_->session().settings, message.properties)) {
      return fault->error;
    }
    session::Publisher& publisher = channel().publisher();
    publisher.set_destination(message.exchange, message.routing_key, true);
    WARREN_TRY(publisher.begin(message.properties, *properties, message.body.size()));
    publisher.append(message.body);
    return channel().publish_received();
  }

  Result<> enqueue(const Envelope& message) {
    auto submission = make_submission(message.exchange, message.routing_key, message.properties, message.body);
    WARREN_TRY(submission);
    return channel().publish_into(options_.only_queue, std::move(submission->publication));
  }

  void fail_if(const Result<>& result) {
    if (!result) on_failure(result.error());
  }

  // The owner may be in the middle of a call, so it hears of this later.
  void on_failure(const Error& error) override {
    if (!usable()) return;
    failed_ = true;
    context_.executor.post([self = shared_from_this(), error] {
      if (!self->closed_) self->events_.on_failure(error);
    });
  }

  void on_connection_gone() override { connection_ = nullptr; }
  void request_end_of_batch() override { batch_end_.request(); }
  void on_error(const Error& error) override {
    if (usable()) on_request_refused_(error);
  }
  // Waiting for a destination is a bridge's job, and a requeue would count against the delivery limit.
  void on_acknowledgement_timeout(const Error& /*error*/) override {}
  void on_cancelled(const session::Consumer& consumer) override {
    on_failure({ErrorCode::NotFound, fmt::format("its consumer was cancelled: queue '{}' was deleted, is out of "
                                                 "reach, or may no longer be read",
                                                 consumer.queue_name)});
  }
  bool client_keeps_up() override { return !held_; }

  void on_confirms(std::span<const session::Confirm> confirms) override {
    for (const session::Confirm& confirm : confirms) {
      if (!closed_) events_.on_confirm(confirm.tag, confirm.multiple, confirm.outcome != PublishOutcome::Refused);
    }
  }

  void on_returned(const Envelope& /*message*/) override {
    if (!closed_) events_.on_unroutable();
  }

  void on_deliveries(const session::Consumer& /*consumer*/, std::uint64_t first_tag,
                     std::span<Delivery> deliveries) override {
    for (std::size_t i = 0; i < deliveries.size() && usable(); ++i) {
      events_.on_delivery(first_tag + i, deliveries[i].redelivered, deliveries[i].payload);
    }
  }

  const Context& context_;
  const EndpointOptions options_;
  const EndpointEvents events_;
  LocalConnection* connection_ = nullptr;
  std::deque<Request> requests_;
  std::function<void(const Error&)> on_request_refused_;
  bool held_ = false;
  bool failed_ = false;
  bool closed_ = false;
  Deferred batch_end_;
};

}  // namespace

std::shared_ptr<Endpoint> make_local_endpoint(const Context& context, EndpointOptions options, EndpointEvents events) {
  return std::make_shared<LocalEndpoint>(context, std::move(options), std::move(events));
}

}  // namespace warren::server::bridges
