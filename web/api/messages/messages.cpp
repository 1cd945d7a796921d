// Getting messages by hand.
#include "web/api/messages/messages.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/encodings.hpp"
#include "base/text.hpp"
#include "server/message/exact_json.hpp"
#include "server/message/properties.hpp"
#include "server/node/node.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/handling.hpp"
#include "web/api/preview/queue_requests.hpp"
#include "web/api/request_channel.hpp"
#include "web/api/routes.hpp"

namespace warren::web {
namespace {

// A get stops early once it holds this much, counting each message's cost to a consumer.
constexpr std::int64_t max_fetched_bytes = std::int64_t{32} << 20;
constexpr std::int64_t max_fetched_messages = 50'000;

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
  if (context.rehearsal) {
    WARREN_TRY(rehearse_removal(context, **queue,
                                {.most = static_cast<std::uint64_t>(fetch->messages_left),
                                 .rejected = fetch->disposition == server::Disposition::Reject,
                                 .requeued = fetch->disposition == server::Disposition::Requeue}));
    reply.json(Json::array());
    return {};
  }
  fetch->queue = *queue;
  fetch->count = context.at_home(context.lifetime.guard([&context, vhost = request.at("vhost")](std::size_t fetched) {
    context.node.statistics().count({vhost, "", server::Flow::Fetched}, fetched);
  }));
  const auto shared = std::make_shared<Fetch>(*std::move(fetch));
  return RequestChannel::start(context, request.caller, request.at("vhost"), reply,
                               [shared](RequestChannel& channel) { return fetch_more(channel, shared); });
}

// Where the limit falls inside a character, the cut comes before that character, so that text stays text.
std::string_view cut_payload(std::string_view body, const PayloadStyle& style) {
  constexpr std::size_t longest_character_bytes = 4;
  const std::string_view shown = body.substr(0, style.truncate);
  if (style.always_base64 || shown.size() == body.size()) return shown;
  const std::size_t whole = text::valid_prefix_length(shown);
  const bool splits_character = text::valid_prefix_length(body.substr(whole, longest_character_bytes)) > 0;
  return splits_character ? shown.substr(0, whole) : shown;
}

constexpr std::array message_table = {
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
  const std::string_view shown = cut_payload(envelope.body, style);
  const bool as_text = !style.always_base64 && text::is_utf8(shown);
  Json message = {{"payload", as_text ? std::string(shown) : text::to_base64(shown)},
                  {"payload_encoding", as_text ? "string" : "base64"},
                  {"payload_bytes", envelope.body.size()},
                  {"exchange", envelope.exchange},
                  {"routing_key", envelope.routing_key},
                  {"properties", server::properties_to_json(envelope.properties)}};
  if (const auto headers = server::decode_table(server::Properties::of(envelope.properties).headers.value_or(""))) {
    put_exact_entries(message, "headers", *headers);
  }
  return message;
}

Routes message_routes() { return message_table; }

}  // namespace warren::web
