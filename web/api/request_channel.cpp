#include "web/api/request_channel.hpp"

#include <cstdint>
#include <memory>
#include <utility>

#include "server/node/node.hpp"

namespace warren::web {
namespace {

// Long enough for a failover, and shorter than the time after which HTTP clients tend to give up.
constexpr Duration queue_answer_timeout = 8s;

// A request has bounds of its own on how many messages it holds, and for how long.
server::session::Settings settings_for_requests(server::session::Settings settings) {
  settings.consumer_timeout = 0s;
  settings.unacknowledged_max = UINT32_MAX;
  settings.sends_direct_replies = false;
  return settings;
}

}  // namespace

Result<> RequestChannel::start(Context& context, const server::Principal& principal, const std::string& vhost,
                               const Reply& reply, Step first_step) {
  const auto view = context.node.consensus().view();
  if (view->service == cluster::Service::Starting || view->service == cluster::Service::Out) {
    return Error{ErrorCode::Unavailable, view->trouble};
  }
  const server::LoopParts& loop = context.node.loops().front();
  loop.executor.post([&sessions = loop.sessions, principal, vhost, reply, first_step = std::move(first_step)] {
    const auto channel = std::make_shared<RequestChannel>(sessions, principal, vhost, reply);
    sessions.keep(channel);
    channel->restart_timeout();
    channel->fail_if(first_step(*channel));
  });
  return {};
}

RequestChannel::RequestChannel(server::session::Registry& registry, server::Principal principal, std::string vhost,
                               Reply reply)
    : registry_(registry),
      reply_(std::move(reply)),
      timeout_(registry.context().executor),
      batch_end_(registry.context().executor, [this] { session_channel_.end_batch(); }),
      settings_(settings_for_requests(registry.context().settings)),
      session_(registry.context(), std::move(principal), std::move(vhost), settings_),
      session_channel_(session_, *this) {}

Result<std::size_t> RequestChannel::publish(server::Submission message, Task next) {
  WARREN_TRY(session_channel_.enable_confirms());
  after_confirm_ = std::move(next);
  return session_channel_.publish(std::move(message), false);
}

void RequestChannel::on_confirms(std::span<const server::session::Confirm> confirms) {
  if (confirms.front().outcome == server::PublishOutcome::Committed) return std::exchange(after_confirm_, {})();
  on_error({ErrorCode::PreconditionFailed, "A queue refused the message: it is full, or has no master."});
}

void RequestChannel::restart_timeout(Task instead_of_failing) {
  timeout_.start(queue_answer_timeout, [this, instead = std::move(instead_of_failing)] {
    if (instead) return instead();
    on_error({ErrorCode::Unavailable,
              "The queue did not answer in time: it has no master, or too few copies in sync. "
              "The request may still take effect."});
  });
}

void RequestChannel::finish(HttpResponse response) {
  if (std::exchange(finished_, true)) return;
  reply_.send(std::move(response));
  timeout_.cancel();
  session_channel_.release();
  registry_.discard(this);
}

void RequestChannel::fail_if(const Result<>& result) {
  if (!result) on_error(result.error());
}

}  // namespace warren::web
