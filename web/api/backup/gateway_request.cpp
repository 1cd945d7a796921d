#include "web/api/backup/gateway_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "server/catalog/checks.hpp"
#include "server/session/registry.hpp"
#include "web/api/handling.hpp"
#include "web/api/request_channel.hpp"

namespace warren::web {
namespace {

// Longer than a link waits for a master, so that its error, which names the queue, comes first.
constexpr Duration gateway_request_timeout = 45s;
constexpr std::size_t most_queues_per_request = 500;

}  // namespace

void GatewayRequest::start(Context& context, const Reply& reply, std::function<void(GatewayRequest&)> first_step) {
  const server::LoopParts& loop = context.node.loops().front();
  loop.executor.post([&loop, &metadata = context.node.metadata(), reply, first_step = std::move(first_step)] {
    const auto request = std::make_shared<GatewayRequest>(loop, metadata, reply);
    loop.sessions.keep(request);
    first_step(*request);
  });
}

GatewayRequest::GatewayRequest(const server::LoopParts& loop, server::Metadata& metadata, Reply reply)
    : loop_(loop),
      metadata_(metadata),
      reply_(std::move(reply)),
      client_(loop.gateway.attach(*this)),
      timeout_(loop.executor) {
  timeout_.start(gateway_request_timeout,
                 [this] { finish(error_response({ErrorCode::Unavailable, std::string(queue_timeout_reason)})); });
}

GatewayRequest::~GatewayRequest() { loop_.gateway.detach(client_); }

void GatewayRequest::expect_answers(std::size_t count) {
  answers_.resize(count);
  unanswered_ = count;
  if (count == 0) finish(json_response(Json::array()));
}

void GatewayRequest::answer(std::size_t index, Json value) {
  answers_.at(index) = std::move(value);
  if (--unanswered_ == 0) finish(json_response(Json(std::move(answers_))));
}

void GatewayRequest::expect_commits(std::size_t count, Task next) {
  unanswered_ = count;
  after_commits_ = std::move(next);
}

void GatewayRequest::on_published(std::span<const std::uint64_t> tokens, server::PublishOutcome outcome) {
  if (outcome == server::PublishOutcome::Refused) {
    return finish(error_response({ErrorCode::Unavailable, "The queue has no master."}));
  }
  unanswered_ -= tokens.size();
  if (unanswered_ == 0) after_commits_();
}

void GatewayRequest::finish(HttpResponse response) {
  if (std::exchange(finished_, true)) return;
  reply_.send(std::move(response));
  timeout_.cancel();
  loop_.sessions.discard(this);
}

// A link says NotFound also of a queue whose only node is down, so the catalog is asked.
bool GatewayRequest::fail_unless_deleted(QueueId queue, const Error& error) {
  const server::QueuePtr record = catalog()->queue(queue);
  if (!record) return false;
  const std::string subject = server::describe(server::Resource::Queue, record->vhost, record->name);
  const bool named = error.message.find(subject) != std::string::npos;
  finish(error_response({ErrorCode::Unavailable, named ? error.message : subject + ": " + error.message}));
  return true;
}

Result<> check_backups_work(Context& context, const char* what) {
  if (context.rehearsal) return Error{ErrorCode::Invalid, "A backup and a restore have no preview."};
  // A node that is only between two leases, as during a failover, serves again in a moment.
  const auto view = context.node.consensus().view();
  if (view->service == cluster::Service::Starting || view->service == cluster::Service::Out) {
    return Error{ErrorCode::Unavailable, view->trouble};
  }
  return view->require(feature::backups, what);
}

Result<Json> queue_list(const Json& body) {
  Json list = body.value("queues", Json());
  const auto is_object = [](const Json& item) { return item.is_object(); };
  if (list.is_array() && list.size() <= most_queues_per_request && std::all_of(list.begin(), list.end(), is_object)) {
    return list;
  }
  return Error{ErrorCode::Invalid,
               fmt::format("The body needs 'queues' as a list of up to {} objects.", most_queues_per_request)};
}

Result<> record_start(Context& context, const Request& request, const Reply& reply, const std::string& what,
                      const std::string& vhost) {
  const std::string scope = vhost.empty() ? "the whole cluster" : fmt::format("vhost '{}'", vhost);
  const server::RecordEvent event{.kind = server::EventKind::Operation,
                                  .action = what + "_started",
                                  .text = fmt::format("a {} of {} was started by {}", what, scope, request.caller.name),
                                  .author = request.caller.name};
  submit(context, request, event, reply, reply.when_done());
  return {};
}

}  // namespace warren::web
