#include "tests/simulation/harness/client.hpp"

#include <utility>

#include "base/log.hpp"

namespace warren::test {

using server::ClientId;
using server::Gateway;

Client::Client(SimulatedNode& node, std::size_t loop, Ledger& ledger)
    : node_(node), loop_(loop), ledger_(ledger), life_(node.life()), publisher_(ledger.new_publisher()) {
  with_gateway([this](Gateway& gateway, ClientId) { id_ = gateway.attach(*this); });
}

void Client::with_gateway(std::function<void(Gateway&, ClientId)> request) {
  if (!open()) return;
  node_.loop(loop_).post([this, request = std::move(request)] { request(node_.gateway(loop_), id_); });
}

Ticket Client::publish(QueueId queue, std::string_view body, Persistence persistence) {
  constexpr std::string_view no_properties("\0\0", 2);
  return publish(queue, {.payload = server::Envelope{.properties = no_properties, .body = body}.pack(),
                         .body_bytes = static_cast<std::uint32_t>(body.size()),
                         .persistent = persistence == Persistence::Persistent});
}

Ticket Client::publish(QueueId queue, server::Publication publication) {
  const Ticket ticket =
      ledger_.published(publisher_, queue, std::string(server::Envelope::of(publication.payload).body),
                        publication.persistent ? Persistence::Persistent : Persistence::Transient);
  ++unanswered_;
  with_gateway([this, queue, ticket, publication = std::move(publication)](Gateway& gateway, ClientId id) {
    log::debug("published '{}'", ledger_.at(ticket).label());
    gateway.publish(id, queue, publication, ticket.value());
  });
  return ticket;
}

void Client::consume(QueueId queue, std::int64_t prefetch, server::ConsumerOptions options) {
  options.credit = {prefetch, server::Credit::unlimited};
  with_gateway([this, queue, options](Gateway& gateway, ClientId id) {
    const auto consumer = std::make_shared<server::ConsumerId>();
    *consumer = gateway.consume(id, queue, options, [this, queue, consumer](const Result<>& result) {
      if (!result) return errors_.push_back(result.error());
      consumers_[*consumer] = queue;
    });
  });
}

void Client::get(QueueId queue) {
  with_gateway([this, queue](Gateway& gateway, ClientId id) {
    gateway.get(id, queue, [this, queue](const Result<server::Fetched>& fetched) {
      if (!fetched) return errors_.push_back(fetched.error());
      if (const auto& delivery = fetched->delivery) receive(queue, {}, *delivery);
    });
  });
}

void Client::settle(server::Disposition disposition, std::size_t count) {
  with_gateway([this, disposition, count](Gateway& gateway, ClientId) { settle_now(gateway, disposition, count); });
}

void Client::settle_now(Gateway& gateway, server::Disposition disposition, std::size_t count) {
  for (; count > 0 && holding() > 0; --count) {
    const Received& message = received_[settled_++];
    const bool kept = disposition == server::Disposition::Requeue;
    log::debug("{} '{}'", kept ? "requeued" : "settled", label_of(message.body));
    if (!kept) ledger_.acknowledged(message.queue, message.body);
    gateway.settle(message.queue, message.delivery.id, disposition);
    if (consumers_.contains(message.consumer)) gateway.grant(message.consumer, {.messages = 1});
  }
}

void Client::close() {
  with_gateway([this](Gateway& gateway, ClientId id) {
    consumers_.clear();
    settle_now(gateway, server::Disposition::Requeue, holding());
    gateway.detach(id);
  });
  closed_ = true;
}

Bodies Client::bodies() const {
  Bodies bodies;
  for (const Received& message : received_) bodies.push_back(message.body);
  return bodies;
}

Bodies Client::redelivered() const {
  Bodies bodies;
  for (const Received& message : received_) {
    if (message.delivery.redelivered) bodies.push_back(message.body);
  }
  return bodies;
}

void Client::on_published(std::span<const std::uint64_t> tokens, server::PublishOutcome outcome) {
  for (const std::uint64_t token : tokens) {
    log::debug("{} '{}'", outcome == server::PublishOutcome::Committed ? "confirmed" : "refused",
               ledger_.at(Ticket(token)).label());
    --unanswered_;
    ledger_.answered(Ticket(token), outcome);
  }
}

server::Reception Client::on_deliveries(QueueId queue, server::ConsumerId consumer,
                                        std::span<server::Delivery> deliveries) {
  if (!consumers_.contains(consumer)) ledger_.broken("a delivery came for a consumer that is not there");
  for (const server::Delivery& delivery : deliveries) receive(queue, consumer, delivery);
  return server::Reception::Held;
}

void Client::on_cancelled(server::ConsumerId consumer) {
  if (const auto ended = consumers_.extract(consumer)) cancelled_.push_back(ended.mapped());
}

void Client::receive(QueueId queue, server::ConsumerId consumer, const server::Delivery& delivery) {
  received_.push_back({queue, consumer, std::string(server::Envelope::of(delivery.payload).body), delivery});
  const std::string& body = received_.back().body;
  log::debug("received '{}' as {}.{}{}", label_of(body), delivery.id.epoch.value(), delivery.id.counter,
             delivery.redelivered ? ", redelivered" : "");
  ledger_.delivered(queue, delivery);
}

}  // namespace warren::test
