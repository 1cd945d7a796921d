// An HTTP request that speaks to queues by their ids, past the session layer and its rules. Only backups and restores
// do, which are for administrators. It lives on an event loop until it finishes or times out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "server/catalog/metadata.hpp"
#include "server/node/node.hpp"
#include "server/queue/gateway.hpp"
#include "web/context.hpp"

namespace warren::web {

class GatewayRequest final : private server::QueueClient {
 public:
  // Call it on the management executor. `first_step` runs on the loop.
  static void start(Context& context, const Reply& reply, std::function<void(GatewayRequest&)> first_step);

  GatewayRequest(const server::LoopParts& loop, server::Metadata& metadata, Reply reply);
  ~GatewayRequest() override;

  server::Gateway& gateway() { return loop_.gateway; }
  server::ClientId client() const { return client_; }
  server::CatalogGuard catalog() const { return metadata_.read(); }

  // Finishes with a list of `count` answers, once answer() has been given each of them.
  void expect_answers(std::size_t count);
  void answer(std::size_t index, Json value);

  // Calls `next` once this many publishes are committed. A refusal fails the request.
  void expect_commits(std::size_t count, Task next);

  void finish(HttpResponse response);

  // Fails the request with what went wrong at a queue that still exists, and returns false if the queue is gone.
  bool fail_unless_deleted(QueueId queue, const Error& error);

 private:
  void on_published(std::span<const std::uint64_t> tokens, server::PublishOutcome outcome) override;

  const server::LoopParts& loop_;
  server::Metadata& metadata_;
  Reply reply_;
  server::ClientId client_;
  Timer timeout_;
  std::vector<Json> answers_;
  std::size_t unanswered_ = 0;
  Task after_commits_;
  bool finished_ = false;
};

// Whether this node can take part in a backup or a restore just now. `what` names it in the error.
Result<> check_backups_work(Context& context, const char* what);

// The field `queues` of a body: a list of objects, short enough to be asked at once.
Result<Json> queue_list(const Json& body);

// Enters the start of a backup or a restore in the history, and then answers 204. `vhost` is empty for all.
Result<> record_start(Context& context, const Request& request, const Reply& reply, const std::string& what,
                      const std::string& vhost);

}  // namespace warren::web
