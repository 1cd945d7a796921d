#include "web/api/request_channel.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "server/node/node.hpp"
#include "web/api/preview/stand_in_node.hpp"

namespace warren::web {
namespace {

// Long enough for a failover, and shorter than the time after which HTTP clients tend to give up.
constexpr Duration queue_answer_timeout = 8s;

}  // namespace

server::session::Settings RequestChannel::settings_from(server::session::Settings settings) {
  settings.consumer_timeout = 0s;
  settings.unacknowledged_max = UINT32_MAX;
  settings.checks_delivery_mode = false;
  settings.uses_direct_replies = false;
  return settings;
}

Result<> RequestChannel::start(Context& context, const server::Principal& principal, const std::string& vhost,
                               const Reply& reply, Step first_step) {
  if (context.node.loops().empty()) return cannot_be_previewed();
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
      settings_(settings_from(registry.context().settings)),
      session_(registry.context(), std::move(principal), std::move(vhost), settings_),
      session_channel_(session_, *this) {}

Result<std::size_t> RequestChannel::publish(server::Submission message, Task next) {
  return publish_to_each(std::move(message), [this, next = std::move(next)](std::span<const QueueAnswer> answers) {
    for (const QueueAnswer& answer : answers) {
      if (!answer.outcome) return on_error({ErrorCode::Unavailable, std::string(queue_timeout_reason)});
      if (answer.outcome == server::PublishOutcome::Refused) {
        return on_error({ErrorCode::PreconditionFailed, "A queue refused the message: it is full, or has no master."});
      }
    }
    restart_timeout();
    next();
  });
}

Result<std::size_t> RequestChannel::publish_to_each(server::Submission message, OnAnswers next) {
  WARREN_TRY(session_channel_.enable_confirms());
  const auto queues = session_channel_.publish_to_each(std::move(message));
  WARREN_TRY(queues);
  for (const QueueId queue : *queues) answers_.push_back({queue, std::nullopt});
  after_answers_ = std::move(next);
  restart_timeout([this] { std::exchange(after_answers_, {})(answers_); });
  return queues->size();
}

void RequestChannel::on_confirms(std::span<const server::session::Confirm> confirms) {
  for (const server::session::Confirm& confirm : confirms) {
    // A message that goes to no queue has a confirm too, which is nobody's answer.
    const std::size_t end = std::min<std::size_t>(confirm.tag, answers_.size());
    for (std::size_t i = confirm.multiple ? 0 : confirm.tag - 1; i < end; ++i) {
      if (!answers_[i].outcome) answers_[i].outcome = confirm.outcome;
    }
  }
  if (session_channel_.publisher().unanswered() == 0 && after_answers_) std::exchange(after_answers_, {})(answers_);
}

void RequestChannel::restart_timeout(Task instead_of_failing) {
  timeout_.start(queue_answer_timeout, [this, instead = std::move(instead_of_failing)] {
    if (instead) return instead();
    on_error({ErrorCode::Unavailable, std::string(queue_timeout_reason)});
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
