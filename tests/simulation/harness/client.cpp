#include "tests/simulation/harness/client.hpp"

#include <iterator>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/log.hpp"

namespace warren::test {

namespace session = server::session;

struct Client::Attachment {
  Attachment(session::Context& loop, session::ChannelHandler& handler)
      : login(loop, server::Principal::unrestricted("simulated", "/"), "/", loop.settings),
        channel(login, handler),
        batch_end(loop.executor, [this] { channel.end_batch(); }),
        direct_id(loop.gateway.attach(direct)) {}

  session::Session login;
  session::Channel channel;
  Deferred batch_end;
  server::QueueClient direct;  // In whose name with_gateway() asks.
  server::ClientId direct_id;
};

Client::Client(SimulatedNode& node, std::size_t loop, Ledger& ledger)
    : node_(node), loop_(loop), ledger_(ledger), life_(node.life()), publisher_(ledger.new_publisher()) {
  if (!open()) return;
  node_.loop(loop_).post([this] {
    session::Registry& sessions = node_.sessions(loop_);
    session::ChannelHandler& handler = *this;
    const auto attachment = std::make_shared<Attachment>(sessions.context(), handler);
    attachment_ = attachment.get();
    sessions.keep(attachment);
  });
}

void Client::with_channel(std::function<Result<>(session::Channel&)> request) {
  if (!open()) return;
  node_.loop(loop_).post([this, request = std::move(request)] {
    if (const Result<> accepted = request(attachment_->channel); !accepted) errors_.push_back(accepted.error());
  });
}

void Client::with_gateway(std::function<void(server::Gateway&, server::ClientId)> request) {
  with_channel([this, request = std::move(request)](session::Channel&) {
    request(node_.gateway(loop_), attachment_->direct_id);
    return Result<>();
  });
}

Result<std::string> Client::name_of(QueueId queue) const {
  if (const server::QueuePtr found = node_.metadata().read()->queue(queue)) return found->name;
  return Error{ErrorCode::NotFound, "this node does not know the queue"};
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
  with_channel([this, queue, ticket, publication = std::move(publication)](session::Channel& channel) {
    return publish_now(channel, queue, ticket, publication);
  });
  return ticket;
}

// Scenarios name queues by id, some of which no exchange leads to. So only a transaction, which takes nothing but
// routed messages, goes through the default exchange.
Result<> Client::publish_now(session::Channel& channel, QueueId queue, Ticket ticket,
                             const server::Publication& publication) {
  log::debug("published '{}'", ledger_.at(ticket).label());
  unconfirmed_[++last_publish_tag_] = ticket;
  if (!channel.transactional()) {
    WARREN_TRY(channel.enable_confirms());
    channel.publisher().send({publication, {queue}});
    return {};
  }
  const auto name = name_of(queue);
  WARREN_TRY(name);
  server::Envelope envelope = server::Envelope::of(publication.payload);
  envelope.routing_key = *name;
  server::Submission message{publication, {*name}};
  message.publication.payload = envelope.pack();
  WARREN_TRY(channel.publish(std::move(message), false));
  return {};
}

void Client::consume(QueueId queue, std::int64_t prefetch, server::ConsumerOptions options) {
  with_channel([this, queue, prefetch, options](session::Channel& channel) -> Result<> {
    const auto name = name_of(queue);
    WARREN_TRY(name);
    if (prefetch == 0) reading_ = false;
    channel.subscriber().set_prefetch(prefetch > UINT16_MAX ? 0 : static_cast<std::uint16_t>(prefetch));
    return channel.subscriber().consume(
        {.queue = *name,
         .exclusive = options.exclusive,
         .arguments = {{"x-priority", server::FieldValue::integer(options.priority)},
                       {"x-cancel-on-ha-failover", server::FieldValue::boolean(options.cancel_on_failover)}}},
        [this, queue](const std::string& tag) { consumers_[tag] = queue; });
  });
}

void Client::read_stream(QueueId stream, std::uint16_t prefetch, std::string_view arguments) {
  with_channel([this, stream, prefetch, table = *server::table_from_json(nlohmann::json::parse(arguments))](
                   session::Channel& channel) -> Result<> {
    const auto name = name_of(stream);
    WARREN_TRY(name);
    channel.subscriber().set_prefetch(prefetch);
    return channel.subscriber().consume({.queue = *name, .arguments = table},
                                        [this, stream](const std::string& tag) { consumers_[tag] = stream; });
  });
}

void Client::get(QueueId queue) {
  with_channel([this, queue](session::Channel& channel) -> Result<> {
    const auto name = name_of(queue);
    WARREN_TRY(name);
    return channel.subscriber().get(*name, true, [this, queue](const session::GetResult& result) {
      if (const auto& delivery = result.fetched.delivery) {
        receive({.queue = queue, .tag = result.tag, .delivery = *delivery});
      }
    });
  });
}

void Client::settle(server::Disposition disposition, std::size_t count) {
  with_channel([this, disposition, count](session::Channel& channel) -> Result<> {
    for (std::size_t left = count; left > 0 && held_ids() > 0; --left)
      WARREN_TRY(channel.settle(note_settle_of_oldest(disposition), false, disposition));
    return {};
  });
}

void Client::settle_together(server::Disposition disposition, std::size_t count) {
  with_channel([this, disposition, count](session::Channel& channel) {
    std::uint64_t tag = 0;
    for (std::size_t left = count; left > 0; --left) tag = note_settle_of_oldest(disposition);
    return channel.settle(tag, true, disposition);
  });
}

// Gives its tag.
std::uint64_t Client::note_settle_of_oldest(server::Disposition disposition) {
  const Received& message = received_.at(settled_++);
  const bool kept = disposition == server::Disposition::Requeue;
  log::debug("{} '{}'", kept ? "requeued" : "settled", label_of(message.body));
  if (!kept && !ledger_.is_stream(message.queue)) ledger_.acknowledged(message.queue, message.body);
  if (message.consumer) --held_by_consumer_[message.consumer];
  return message.tag;
}

void Client::use_transactions() {
  with_channel([](session::Channel& channel) { return channel.enable_transactions(); });
}

void Client::commit() {
  committing_ = true;
  with_channel([this](session::Channel& channel) {
    return channel.commit([this] { end_commit(server::PublishOutcome::Committed); });
  });
}

void Client::end_commit(server::PublishOutcome outcome) {
  committing_ = false;
  for (const auto& [tag, ticket] : std::exchange(unconfirmed_, {})) answer(ticket, outcome);
}

void Client::close() {
  with_channel([this](session::Channel& channel) {
    channel.publisher().send_confirms();
    channel.release();
    node_.gateway(loop_).detach(attachment_->direct_id);
    consumers_.clear();
    settled_ = received_.size();
    return Result<>();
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

void Client::request_end_of_batch() { attachment_->batch_end.request(); }

void Client::on_error(const Error& error) {
  errors_.push_back(error);
  if (committing_) end_commit(server::PublishOutcome::Refused);
}

void Client::on_confirms(std::span<const session::Confirm> confirms) {
  for (const session::Confirm& confirm : confirms) {
    const auto last = unconfirmed_.find(confirm.tag);
    if (last == unconfirmed_.end()) return ledger_.broken("a confirm came for a publish that awaits none");
    const auto end = std::next(last);
    for (auto each = confirm.multiple ? unconfirmed_.begin() : last; each != end; each = unconfirmed_.erase(each)) {
      answer(each->second, confirm.outcome);
    }
  }
}

void Client::answer(Ticket ticket, server::PublishOutcome outcome) {
  log::debug("{} '{}'", outcome == server::PublishOutcome::Committed ? "confirmed" : "refused",
             ledger_.at(ticket).label());
  --unanswered_;
  ledger_.answered(ticket, outcome);
}

void Client::on_deliveries(const session::Consumer& consumer, std::uint64_t first_tag,
                           std::span<server::Delivery> deliveries) {
  if (!consumers_.contains(consumer.tag)) ledger_.broken("a delivery came for a consumer that is not there");
  const std::size_t held = held_by_consumer_[consumer.id] += deliveries.size();
  if (consumer.prefetch > 0 && held > consumer.prefetch) {
    ledger_.broken("a consumer was sent more than its prefetch");
  }
  std::uint64_t tag = first_tag;
  for (const server::Delivery& delivery : deliveries) {
    receive({.queue = consumer.queue, .consumer = consumer.id, .tag = tag++, .delivery = delivery});
  }
}

void Client::on_cancelled(const session::Consumer& consumer) {
  if (const auto ended = consumers_.extract(consumer.tag)) cancelled_.push_back(ended.mapped());
}

void Client::receive(Received message) {
  const server::Delivery& delivery = message.delivery;
  message.body = server::Envelope::of(delivery.payload).body;
  log::debug("received '{}' as {}.{}{}", label_of(message.body), delivery.id.epoch.value(), delivery.id.counter,
             delivery.redelivered ? ", redelivered" : "");
  ledger_.delivered(message.queue, delivery);
  received_.push_back(std::move(message));
}

}  // namespace warren::test
