// Publishing and getting messages by hand, and asking where one would go.
#include "web/api/messages/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/encodings.hpp"
#include "base/text.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/route.hpp"
#include "server/message/properties.hpp"
#include "server/message/submission.hpp"
#include "server/node/node.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/cluster/nodes.hpp"
#include "web/api/handling.hpp"
#include "web/api/request_channel.hpp"
#include "web/api/routes.hpp"

namespace warren::web {
namespace {

// A get stops early once it holds this much, counting each message's cost to a consumer.
constexpr std::int64_t max_fetched_bytes = std::int64_t{32} << 20;
constexpr std::int64_t max_fetched_messages = 50'000;

Result<server::Submission> read_submission(const Request& request, const Json& body, const Json& properties,
                                           std::string_view payload) {
  const auto key = text_field(body, "routing_key");
  const auto encoded = server::properties_from_json(properties);
  WARREN_TRY(key);
  WARREN_TRY(encoded);
  if (key->size() > server::max_name_bytes) return Error{ErrorCode::Invalid, "A routing key has at most 255 bytes."};
  return server::make_submission(request.at("exchange"), *key, *encoded, payload);
}

Result<std::string> read_payload(const Json& body) {
  auto payload = text_field(body, "payload");
  const auto encoding = text_field(body, "payload_encoding");
  WARREN_TRY(payload);
  WARREN_TRY(encoding);
  if (*encoding == "string") return payload;
  if (*encoding != "base64") return Error{ErrorCode::Invalid, "'payload_encoding' must be string or base64."};
  if (auto bytes = text::from_base64(*payload)) return *std::move(bytes);
  return Error{ErrorCode::Invalid, "'payload' is not valid base64."};
}

std::vector<QueueId> route_submission(const server::Catalog& catalog, const Request& request,
                                      const server::Submission& submission) {
  const std::vector<std::string_view> keys(submission.routing_keys.begin(), submission.routing_keys.end());
  server::Routable message(keys, server::Envelope::of(submission.publication.payload).properties);
  std::vector<QueueId> queues;
  server::route(catalog, request.at("vhost"), request.at("exchange"), message, queues);
  return queues;
}

// AMQP consumers are sent a message's properties in one frame.
Result<> check_properties_fit(const server::amqp::Settings& settings, const server::Submission& submission) {
  constexpr std::size_t header_frame_overhead_bytes = 20;
  const auto envelope = server::Envelope::of(submission.publication.payload);
  if (envelope.properties.size() + header_frame_overhead_bytes <= settings.frame_max_bytes) return {};
  return Error{ErrorCode::Invalid,
               fmt::format("The properties do not fit max-frame-size, {} bytes.", settings.frame_max_bytes)};
}

// Where a connection would be made to wait, a request is refused.
Result<> check_publishing_is_open(Context& context) {
  // Without a lease the catalog may lack a binding that has been answered.
  if (!context.node.consensus().serving(context.executor.now())) {
    return Error{ErrorCode::Unavailable,
                 fmt::format("This node is not serving. {}", context.node.consensus().view()->trouble)};
  }
  if (alarms_in_effect(context).empty()) return {};
  return Error{ErrorCode::Unavailable, "Publishing is paused while a node has a memory or disk alarm."};
}

struct PublishAttempt {
  std::string user;
  std::string exchange;
  std::uint64_t message_max_bytes = 0;

  // The API's own words and statuses for the session layer's refusals.
  Error explain(const Error& error, server::session::PublishRule rule) const {
    using server::session::PublishRule;
    switch (rule) {
      case PublishRule::MessageSize:
        return {ErrorCode::Invalid, fmt::format("The payload is over max-message-size, {} bytes.", message_max_bytes)};
      case PublishRule::UserId:
        return {error.code, fmt::format("The user_id property must be '{}', who publishes.", user)};
      case PublishRule::InternalExchange:
        return {ErrorCode::NotAllowed, fmt::format("Exchange '{}' is internal: nobody may publish to it.", exchange)};
      case PublishRule::Other:
        break;
    }
    // For a missing exchange RabbitMQ answers 400 here, not 404.
    return error.code == ErrorCode::NotFound ? Error{ErrorCode::Invalid, error.message} : error;
  }
};

Result<> publish_message(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto payload = read_payload(*body);
  const auto properties = object_field(*body, "properties");
  WARREN_TRY(payload);
  WARREN_TRY(properties);
  if (!body->contains("properties")) return Error{ErrorCode::Invalid, "The body needs 'properties', if only as {}."};
  const auto submission = read_submission(request, *body, *properties, *payload);
  WARREN_TRY(submission);
  WARREN_TRY(check_properties_fit(context.node.config().amqp, *submission));
  WARREN_TRY(check_publishing_is_open(context));

  const std::string& vhost = request.at("vhost");
  const PublishAttempt attempt{request.caller.name, request.at("exchange"),
                               context.node.config().sessions.message_max_bytes};
  const auto count = context.at_home(context.lifetime.guard([&context, vhost, attempt](std::size_t queues) {
    server::Statistics& statistics = context.node.statistics();
    statistics.count({vhost, "", server::Flow::Published}, 1);
    statistics.count({vhost, attempt.exchange, server::Flow::IntoExchange}, 1);
    statistics.count({vhost, attempt.exchange, server::Flow::OutOfExchange}, queues);
  }));
  const auto publish = [attempt, count, message = *submission](RequestChannel& channel) -> Result<> {
    const auto queues = channel.publish(message, [&channel] { channel.finish(json_response({{"routed", true}})); });
    if (!queues) return attempt.explain(queues.error(), channel.session_channel().publisher().broken_rule());
    count(*queues);
    if (*queues == 0) channel.finish(json_response({{"routed", false}}));
    return {};
  };
  return RequestChannel::start(context, request.caller, vhost, reply, publish);
}

Result<> test_route(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto headers = object_field(*body, "headers");
  WARREN_TRY(headers);
  const auto submission = read_submission(request, *body, {{"headers", *headers}}, "");
  WARREN_TRY(submission);

  const auto catalog = context.node.metadata().read();
  if (!catalog->exchange(request.at("vhost"), request.at("exchange"))) return not_found();
  std::vector<std::string> names;
  for (const QueueId queue : route_submission(*catalog, request, *submission))
    names.push_back(catalog->queue(queue)->name);
  std::ranges::sort(names);
  reply.json({{"queues", names}});
  return {};
}

struct Fetch {
  server::QueuePtr queue;
  server::Disposition disposition = server::Disposition::Requeue;
  PayloadStyle style;
  std::int64_t messages_left = 0;
  std::int64_t bytes_left = max_fetched_bytes;
  Json messages = Json::array();
  std::function<void(std::size_t)> count;
};

Result<server::Disposition> read_ackmode(const Json& body) {
  const auto mode = text_field(body, "ackmode");
  WARREN_TRY(mode);
  if (*mode == "ack_requeue_true" || *mode == "reject_requeue_true") return server::Disposition::Requeue;
  if (*mode == "ack_requeue_false") return server::Disposition::Acknowledge;
  if (*mode == "reject_requeue_false") return server::Disposition::Reject;
  return Error{ErrorCode::Invalid,
               "'ackmode' must be ack_requeue_true, ack_requeue_false, reject_requeue_true or reject_requeue_false."};
}

Result<Fetch> read_fetch(const Request& request) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto disposition = read_ackmode(*body);
  const auto count = integer_field(*body, "count");
  const auto truncate = integer_field(*body, "truncate", INT64_MAX);
  const auto encoding = text_field(*body, "encoding", "auto");
  WARREN_TRY(disposition);
  WARREN_TRY(count);
  WARREN_TRY(truncate);
  WARREN_TRY(encoding);
  if (*count < 0 || *truncate < 0) return Error{ErrorCode::Invalid, "'count' and 'truncate' cannot be negative."};
  const auto style = read_payload_style(*encoding, *truncate);
  WARREN_TRY(style);
  return Fetch{.disposition = *disposition, .style = *style, .messages_left = std::min(*count, max_fetched_messages)};
}

void finish_fetching(RequestChannel& channel, const std::shared_ptr<Fetch>& fetch) {
  fetch->count(fetch->messages.size());
  channel.fail_if(channel.session_channel().settle(0, true, fetch->disposition));

  // The messages may be gone from the queue by now, so the caller must get them however this turns out.
  const auto answer = [&channel, fetch] { channel.finish(json_response(fetch->messages)); };
  channel.restart_timeout(answer);
  channel.session_channel().subscriber().sync_settles(fetch->queue->id,
                                                      [answer](const Result<>& /*synced*/) { answer(); });
}

// Nothing is settled until the end, or a requeued message would be fetched again.
Result<> fetch_more(RequestChannel& channel, const std::shared_ptr<Fetch>& fetch) {
  if (fetch->messages_left == 0 || fetch->bytes_left <= 0) {
    finish_fetching(channel, fetch);
    return {};
  }
  const auto on_fetched = [&channel, fetch](const server::session::GetResult& result) {
    const server::Fetched& fetched = result.fetched;
    if (fetched.delivery) {
      Json& message = fetch->messages.emplace_back(describe_message(fetched.delivery->payload, fetch->style));
      message["redelivered"] = fetched.delivery->redelivered;
      message["message_count"] = fetched.ready;
      fetch->bytes_left -= fetched.delivery->cost();
    }
    fetch->messages_left = fetched.delivery ? fetch->messages_left - 1 : 0;
    channel.restart_timeout();
    channel.fail_if(fetch_more(channel, fetch));
  };
  return channel.session_channel().subscriber().get(fetch->queue->name, true, on_fetched);
}

Result<> get_messages(Context& context, const Request& request, Reply reply) {
  const auto queue = usable_queue(context, request);
  WARREN_TRY(queue);
  auto fetch = read_fetch(request);
  WARREN_TRY(fetch);
  fetch->queue = *queue;
  fetch->count = context.at_home(context.lifetime.guard([&context, vhost = request.at("vhost")](std::size_t fetched) {
    context.node.statistics().count({vhost, "", server::Flow::Fetched}, fetched);
  }));
  const auto shared = std::make_shared<Fetch>(*std::move(fetch));
  return RequestChannel::start(context, request.caller, request.at("vhost"), reply,
                               [shared](RequestChannel& channel) { return fetch_more(channel, shared); });
}

constexpr std::array message_table = {
    Route{Method::Post, "/api/exchanges/{vhost}/{exchange}/publish", Access::Write, publish_message,
          "Publish one message, and answer once its queues have committed it", "",
          R"({"routing_key":"orders","payload":"two lamps","payload_encoding":"string","properties":{}})"},
    Route{Method::Post, "/api/exchanges/{vhost}/{exchange}/route", Access::Management, test_route,
          "Show which queues a message would reach, without publishing it", "",
          R"({"routing_key":"orders","headers":{}})"},
    Route{Method::Post, "/api/queues/{vhost}/{queue}/get", Access::Read, get_messages,
          "Take messages from a queue, for good or to look at", "",
          R"({"count":5,"ackmode":"ack_requeue_true","encoding":"auto","truncate":50000})"},
};

}  // namespace

Result<PayloadStyle> read_payload_style(std::string_view encoding, std::int64_t truncate) {
  if (encoding != "auto" && encoding != "base64")
    return Error{ErrorCode::Invalid, "'encoding' must be auto or base64."};
  return PayloadStyle{.always_base64 = encoding == "base64", .truncate = static_cast<std::size_t>(truncate)};
}

Json describe_message(const Bytes& payload, const PayloadStyle& style) {
  const auto envelope = server::Envelope::of(payload);
  const std::string_view shown = envelope.body.substr(0, style.truncate);
  const bool as_text = !style.always_base64 && text::is_utf8(shown);
  return {{"payload", as_text ? std::string(shown) : text::to_base64(shown)},
          {"payload_encoding", as_text ? "string" : "base64"},
          {"payload_bytes", envelope.body.size()},
          {"exchange", envelope.exchange},
          {"routing_key", envelope.routing_key},
          {"properties", server::properties_to_json(envelope.properties)}};
}

Routes message_routes() { return message_table; }

}  // namespace warren::web
