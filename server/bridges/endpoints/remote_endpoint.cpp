// An endpoint on an AMQP connection.
#include <optional>

#include "base/overloaded.hpp"
#include "server/amqp/client/client.hpp"
#include "server/bridges/endpoints/endpoint.hpp"

namespace warren::server::bridges {
namespace {

class RemoteEndpoint final : public Endpoint {
 public:
  RemoteEndpoint(const Context& context, EndpointOptions options, EndpointEvents events)
      : context_(context), options_(std::move(options)), events_(std::move(events)) {}

  void open(Task done) override {
    using Made = Result<std::shared_ptr<Network>>;
    context_.run_on_worker([&networks = context_.networks, tls = options_.uri.tls] { return networks(tls); },
                           lifetime_.guard([this, done = std::move(done)](const Made& network) {
                             if (closed_) return;
                             network ? connect(*network, done) : events_.on_failure(network.error());
                           }));
  }

  void close(Task done) override {
    closed_ = true;
    client_ ? client_->close(std::move(done)) : context_.executor.post(std::move(done));
  }

  std::string cluster_name() const override { return client_->cluster_name(); }

  void change(RoutingChange change, Completion<> done) override {
    std::visit(Overloaded{
                   [&](const DeclareExchange& exchange) {
                     ask<amqp::ExchangeDeclareOk>(amqp::ExchangeDeclare{.exchange = exchange.name,
                                                                        .type = exchange.type,
                                                                        .durable = exchange.durable,
                                                                        .auto_delete = exchange.auto_delete,
                                                                        .internal = exchange.internal,
                                                                        .arguments = exchange.arguments},
                                                  done);
                   },
                   [&](const DeleteExchange& exchange) {
                     ask<amqp::ExchangeDeleteOk>(amqp::ExchangeDelete{.exchange = exchange.name}, done);
                   },
                   [&](const Bind& bind) {
                     bind.binding.destination_type == Resource::Queue
                         ? ask<amqp::QueueBindOk>(method_for<amqp::QueueBind>(bind.binding), done)
                         : ask<amqp::ExchangeBindOk>(method_for<amqp::ExchangeBind>(bind.binding), done);
                   },
                   [&](const Unbind& unbind) {
                     unbind.binding.destination_type == Resource::Queue
                         ? ask<amqp::QueueUnbindOk>(method_for<amqp::QueueUnbind>(unbind.binding), done)
                         : ask<amqp::ExchangeUnbindOk>(method_for<amqp::ExchangeUnbind>(unbind.binding), done);
                   },
               },
               change);
  }

  void inspect_exchange(const std::string& name, Completion<> done) override {
    ask<amqp::ExchangeDeclareOk>(amqp::ExchangeDeclare{.exchange = name, .type = "direct", .passive = true}, done);
  }

  void inspect_queue(const std::string& name, Completion<QueueFigures> done) override {
    ask_for_figures({.queue = name, .passive = true}, done);
  }

  void declare_queue(DeclareQueue queue, Completion<QueueFigures> done) override {
    ask_for_figures({.queue = queue.name,
                     .durable = queue.durable,
                     .exclusive = queue.exclusive,
                     .auto_delete = queue.auto_delete,
                     .arguments = queue.arguments},
                    done);
  }

  void delete_queue(const std::string& name, Completion<> done) override {
    ask<amqp::QueueDeleteOk>(amqp::QueueDelete{.queue = name}, done);
  }

  void consume(const Subscription& subscription, Task done) override {
    client_->call<amqp::BasicQosOk>(amqp::BasicQos{.prefetch_count = subscription.prefetch});
    client_->call<amqp::BasicConsumeOk>(
        amqp::BasicConsume{
            .queue = subscription.queue, .consumer_tag = subscription.tag, .arguments = subscription.arguments},
        std::move(done));
  }

  void cancel(const std::string& tag, Task done) override {
    client_->call<amqp::BasicCancelOk>(amqp::BasicCancel{.consumer_tag = tag}, std::move(done));
  }

  void acknowledge_through(std::uint64_t tag) override { client_->acknowledge(tag, true); }
  void hold_deliveries(bool held) override { client_->pause_reading(held); }

  bool can_publish() override {
    constexpr std::size_t unsent_max_bytes = 1 << 20;
    return client_->blocked().empty() && client_->unsent_bytes() < unsent_max_bytes;
  }

  void publish(const Envelope& message) override { client_->publish(message, true); }
  std::string blocked() const override { return client_->blocked(); }

 private:
  void connect(std::shared_ptr<Network> network, const Task& done) {
    network_ = std::move(network);
    const auto on_delivery = [this](amqp::Client::Delivered delivered, const Envelope& message) {
      events_.on_delivery(delivered.tag, delivered.redelivered, message.pack());
    };
    client_.emplace(
        context_.executor, *network_,
        amqp::Client::Options{options_.uri, options_.name, context_.sessions.context().settings.message_max_bytes},
        amqp::Client::Events{events_.on_failure, on_delivery, events_.on_confirm, events_.on_unroutable,
                             events_.on_batch, events_.on_too_large});
    client_->open([this, done] { client_->call<amqp::ConfirmSelectOk>(amqp::ConfirmSelect{}, done); });
  }

  // All four methods for bindings begin with these three fields.
  template <class Method>
  static Method method_for(const Binding& binding) {
    Method method{binding.destination, binding.source, binding.routing_key};
    method.arguments = binding.arguments;
    return method;
  }

  template <class Reply>
  void ask(auto method, const Completion<>& done) {
    client_->try_call<Reply>(std::move(method), then<Reply>(done, [done](const Reply&) { done({}); }));
  }

  void ask_for_figures(amqp::QueueDeclare method, const Completion<QueueFigures>& done) {
    using Reply = amqp::QueueDeclareOk;
    client_->try_call<Reply>(std::move(method), then<Reply>(done, [done](const Reply& queue) {
                               done(QueueFigures{std::string(queue.queue), queue.message_count, queue.consumer_count});
                             }));
  }

  const Context& context_;
  const EndpointOptions options_;
  const EndpointEvents events_;
  std::shared_ptr<Network> network_;
  std::optional<amqp::Client> client_;
  bool closed_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::shared_ptr<Endpoint> make_remote_endpoint(const Context& context, EndpointOptions options, EndpointEvents events) {
  return std::make_shared<RemoteEndpoint>(context, std::move(options), std::move(events));
}

}  // namespace warren::server::bridges
