#include "web/api/errand.hpp"

#include "server/node/node.hpp"

namespace warren::web {
namespace {

// Long enough for a failover, and shorter than the time after which HTTP clients tend to give up.
constexpr Duration errand_patience = 8s;

}  // namespace

Result<> Errand::start(Context& context, const Reply& reply, std::function<void(Errand&)> first_step) {
  const auto view = context.node.consensus().view();
  if (view->service == cluster::Service::Starting || view->service == cluster::Service::Out) {
    return Error{ErrorCode::Unavailable, view->trouble};
  }
  const server::LoopParts& loop = context.node.loops().front();
  loop.executor.post([loop, reply, first_step = std::move(first_step)] {
    const auto errand = std::make_shared<Errand>(loop.executor, loop.gateway, reply);
    errand->renew_patience();
    first_step(*errand);
  });
  return {};
}

Errand::Errand(Executor& loop, server::Gateway& gateway, Reply reply)
    : loop_(loop), gateway_(gateway), reply_(std::move(reply)), client_(gateway.attach(*this)) {}

template <class T>
Completion<T> Errand::then(Task next) {
  return [this, next = std::move(next)](const Result<T>& result) {
    result ? next() : finish(error_response(result.error()));
  };
}

void Errand::publish(const std::vector<QueueId>& queues, const server::Publication& publication, Task next) {
  unanswered_ = queues.size();
  after_publish_ = std::move(next);
  for (const QueueId queue : queues) gateway_.publish(client_, queue, publication, 0);
}

void Errand::on_published(std::span<const std::uint64_t> tokens, server::PublishOutcome outcome) {
  if (outcome == server::PublishOutcome::Refused) {
    finish(
        error_response({ErrorCode::PreconditionFailed, "A queue refused the message: it is full, or has no master."}));
  }
  unanswered_ -= tokens.size();
  if (unanswered_ == 0 && !finished_) after_publish_();
}

void Errand::fetch(QueueId queue, std::function<void(server::Fetched)> next) {
  gateway_.get(client_, queue, [this, queue, next = std::move(next)](Result<server::Fetched> fetched) {
    if (!fetched) return finish(error_response(fetched.error()));
    if (const auto& delivery = fetched->delivery) held_.emplace_back(queue, delivery->id);
    if (finished_) return;
    renew_patience();
    next(*std::move(fetched));
  });
}

void Errand::settle_fetched(QueueId queue, server::Disposition disposition, Task next) {
  for (const auto& [from, message] : std::exchange(held_, {})) gateway_.settle(from, message, disposition);

  // The messages may be gone from the queue by now, so the caller must get them however this turns out.
  renew_patience(next);
  gateway_.secure_settles(client_, queue, [next](const Result<>& /*secured*/) { next(); });
}

void Errand::browse(QueueId queue, const server::BrowseRequest& request,
                    std::function<void(const server::BrowsedPage&)> next) {
  gateway_.browse(client_, queue, request, [this, next = std::move(next)](const Result<server::BrowsedPage>& page) {
    if (!page) return finish(error_response(page.error()));
    if (!finished_) next(*page);
  });
}

void Errand::purge(QueueId queue, Task next) { gateway_.purge(client_, queue, then<std::uint64_t>(std::move(next))); }

void Errand::remove(QueueId queue, server::DeleteConditions conditions, Task next) {
  gateway_.remove(client_, queue, conditions, then<std::uint64_t>(std::move(next)));
}

void Errand::renew_patience(Task instead_of_failing) {
  const auto give_up = [self = shared_from_this(), instead = std::move(instead_of_failing)] {
    if (instead) return instead();
    self->finish(error_response({ErrorCode::Unavailable,
                                 "The queue did not answer in time: it has no master, or too few copies in sync. "
                                 "The request may still take effect."}));
  };
  if (patience_) loop_.cancel_timer(patience_);
  patience_ = loop_.start_timer(loop_.now() + errand_patience, give_up);
}

void Errand::finish(HttpResponse response) {
  if (std::exchange(finished_, true)) return;
  reply_.send(std::move(response));
  loop_.post([self = shared_from_this()] { self->leave(); });
}

void Errand::leave() {
  loop_.cancel_timer(patience_);
  for (const auto& [queue, message] : held_) gateway_.settle(queue, message, server::Disposition::Requeue);
  gateway_.detach(client_);
}

}  // namespace warren::web
