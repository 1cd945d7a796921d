// An HTTP request's visit to the queues: a short-lived client of an event loop's gateway. It lives on that loop until
// it finishes or runs out of patience, and then gives back the messages that it still holds.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "server/queue/gateway.hpp"
#include "web/context.hpp"

namespace warren::web {

class Errand final : public server::QueueClient, public std::enable_shared_from_this<Errand> {
 public:
  // Call it on the management executor. `first_step` runs on the loop.
  static Result<> start(Context& context, const Reply& reply, std::function<void(Errand&)> first_step);

  Errand(Executor& loop, server::Gateway& gateway, Reply reply);

  // Each step ends the errand with its error, or else calls `next`.
  void publish(const std::vector<QueueId>& queues, const server::Publication& publication, Task next);
  void fetch(QueueId queue, std::function<void(server::Fetched)> next);
  void settle_fetched(QueueId queue, server::Disposition disposition, Task next);
  void browse(QueueId queue, const server::BrowseRequest& request,
              std::function<void(const server::BrowsedPage&)> next);
  void purge(QueueId queue, Task next);
  void remove(QueueId queue, server::DeleteConditions conditions, Task next);

  void finish(HttpResponse response);

 private:
  void on_published(std::span<const std::uint64_t> tokens, server::PublishOutcome outcome) override;
  void renew_patience(Task instead_of_failing = {});
  void leave();
  template <class T>
  Completion<T> then(Task next);

  Executor& loop_;
  server::Gateway& gateway_;
  Reply reply_;
  server::ClientId client_;
  TimerId patience_;  // Its task owns the errand.
  bool finished_ = false;
  std::size_t unanswered_ = 0;
  Task after_publish_;
  std::vector<std::pair<QueueId, cluster::MessageId>> held_;
};

}  // namespace warren::web
