// The way back to an HTTP client. Copies share one answer, of which the first counts. Any thread may answer, so a
// completion from consensus or from an event loop need not be posted home first.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "web/request.hpp"

namespace warren::web {

// Bytes that are not UTF-8 become U+FFFD, so that no name can break a list.
std::string to_text(const Json& value);

HttpResponse json_response(const Json& body, unsigned status = 200);

// A short body is sent whole, with its length. A long one is made while it is sent, so it is never all in memory.
HttpResponse streamed_response(std::string content_type, BodySource source);

// The one place where error codes become statuses.
HttpResponse error_response(const Error& error);

// For the object that the path names. Clients expect exactly these words.
inline Error not_found() { return {ErrorCode::NotFound, "Not Found"}; }

class Reply {
 public:
  // `deliver` is called once, on the thread that answers; with a 503 if the last copy is dropped unanswered.
  explicit Reply(std::function<void(HttpResponse)> deliver);

  void send(HttpResponse response) const;
  void json(const Json& body, unsigned status = 200) const { send(json_response(body, status)); }
  void fail(const Error& error) const { send(error_response(error)); }
  void fail_if(const Result<>& result) const {
    if (!result) fail(result.error());
  }
  void created() const { send({.status = 201}); }
  void no_content() const { send({.status = 204}); }

  // A completion for any Result: 204, or the error.
  auto when_done() const {
    return [reply = *this](const auto& result) { result ? reply.no_content() : reply.fail(result.error()); };
  }

 private:
  struct Pending;
  std::shared_ptr<Pending> pending_;
};

}  // namespace warren::web
