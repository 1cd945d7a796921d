#include "web/reply.hpp"

#include <atomic>
#include <nlohmann/json.hpp>
#include <utility>

#include "web/plain_words.hpp"

namespace warren::web {

std::string to_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

HttpResponse json_response(const Json& body, unsigned status) {
  return {.status = status, .headers = {{"Content-Type", "application/json"}}, .body = to_text(body)};
}

HttpResponse streamed_response(std::string content_type, BodySource source) {
  constexpr std::size_t short_body_bytes = 256 << 10;
  HttpResponse response{.headers = {{"Content-Type", std::move(content_type)}}, .rest = std::move(source)};
  while (response.rest && response.body.size() < short_body_bytes) {
    if (!response.rest(response.body)) response.rest = nullptr;
  }
  return response;
}

HttpResponse error_response(const Error& error) {
  const auto respond = [&](unsigned status, std::string_view kind) {
    return json_response({{"error", kind}, {"reason", in_plain_words(error.message)}}, status);
  };
  switch (error.code) {
    case ErrorCode::NotFound:
      return respond(404, "Object Not Found");
    case ErrorCode::AccessRefused:
      return respond(401, "not_authorised");  // RabbitMQ's clients know no 403.
    case ErrorCode::Conflict:
      return respond(409, "conflict");
    case ErrorCode::Unavailable:
      return respond(503, "service_unavailable");
    case ErrorCode::Io:
      return respond(500, "internal_error");
    case ErrorCode::Invalid:
    case ErrorCode::Locked:
    case ErrorCode::PreconditionFailed:
    case ErrorCode::NotAllowed:
    case ErrorCode::NotImplemented:
      break;
  }
  return respond(400, "bad_request");
}

struct Reply::Pending {
  explicit Pending(std::function<void(HttpResponse)> to) : deliver(std::move(to)) {}
  ~Pending() {
    if (!answered) deliver(error_response({ErrorCode::Unavailable, "The node gave the request up unanswered."}));
  }

  std::function<void(HttpResponse)> deliver;
  std::atomic<bool> answered = false;
};

Reply::Reply(std::function<void(HttpResponse)> deliver) : pending_(std::make_shared<Pending>(std::move(deliver))) {}

void Reply::send(HttpResponse response) const {
  if (!pending_->answered.exchange(true)) pending_->deliver(std::move(response));
}

}  // namespace warren::web
