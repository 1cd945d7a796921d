// A channel of the session layer that lasts for one HTTP request. It lives on an event loop until it finishes or times
// out, and then requeues the messages that it still holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/session/channel.hpp"
#include "server/session/registry.hpp"
#include "web/context.hpp"

namespace warren::web {

inline constexpr std::string_view queue_timeout_reason =
    "The queue did not answer in time: it has no master, or too few copies in sync. The request may still take effect.";

// One queue's answer to a publish.
struct QueueAnswer {
  QueueId queue;
  std::optional<server::PublishOutcome> outcome;  // Unset if it did not come in time.
};

class RequestChannel final : private server::session::ChannelHandler {
 public:
  using Step = std::function<Result<>(RequestChannel&)>;

  // Call it on the management executor. `first_step` runs on the loop.
  static Result<> start(Context& context, const server::Principal& principal, const std::string& vhost,
                        const Reply& reply, Step first_step);

  // A request has bounds of its own on how many messages it holds, and for how long.
  static server::session::Settings settings_from(server::session::Settings settings);

  RequestChannel(server::session::Registry& registry, server::Principal principal, std::string vhost, Reply reply);

  const server::session::Session& session() const { return session_; }

  // A request on it that fails later answers the HTTP request with its error.
  server::session::Channel& session_channel() { return session_channel_; }

  // Gives the number of queues that the message goes to, and calls `next` when they have all committed it. A request
  // publishes once.
  Result<std::size_t> publish(server::Submission message, Task next);

  // The same, but `next` is called whatever the queues answer, and also when the request's time is up.
  using OnAnswers = std::function<void(std::span<const QueueAnswer>)>;
  Result<std::size_t> publish_to_each(server::Submission message, OnAnswers next);

  // Gives the request its whole time again. When that is up it fails with 503, or else calls `instead_of_failing`.
  void restart_timeout(Task instead_of_failing = {});

  void finish(HttpResponse response);
  void fail_if(const Result<>& result);

 private:
  void request_end_of_batch() override { batch_end_.request(); }
  void on_error(const Error& error) override { finish(error_response(error)); }
  void on_confirms(std::span<const server::session::Confirm> confirms) override;
  void on_duplicate(std::uint64_t tag) override { answers_.at(tag - 1).outcome = server::PublishOutcome::Duplicate; }

  server::session::Registry& registry_;
  Reply reply_;
  Timer timeout_;
  bool finished_ = false;
  std::vector<QueueAnswer> answers_;  // By the tags of their confirms, which start at 1.
  OnAnswers after_answers_;
  Deferred batch_end_;
  const server::session::Settings settings_;
  server::session::Session session_;
  server::session::Channel session_channel_;
};

}  // namespace warren::web
