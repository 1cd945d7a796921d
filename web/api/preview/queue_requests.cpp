#include "web/api/preview/queue_requests.hpp"

#include <fmt/core.h>

#include "server/access/permissions.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/route.hpp"
#include "server/message/properties.hpp"
#include "server/node/node.hpp"
#include "server/preview/rehearsal.hpp"
#include "server/session/session.hpp"
#include "server/stats/safety.hpp"
#include "web/api/preview/consequences.hpp"

namespace warren::web {
namespace {

std::string subject_of(const server::Queue& queue) {
  return describe(server::Resource::Queue, queue.vhost, queue.name);
}

Result<> check_has_master(const Context& context, const server::Queue& queue) {
  if (server::has_master(queue.placement, *context.node.consensus().view())) return {};
  return Error{ErrorCode::Unavailable, subject_of(queue) + " has no master to carry this out"};
}

// The session layer makes these checks on an event loop, as part of sending, so it cannot be asked here.
Result<> check_may_publish(const Context& context, const server::Catalog& catalog, const Request& request,
                           const server::Submission& message) {
  const std::string& vhost = request.at("vhost");
  const std::string& name = request.at("exchange");
  const Caller& caller = request.caller;
  WARREN_TRY(server::session::check_serving(context.node.consensus(), context.executor.now()));
  if (const std::uint64_t most = context.node.config().sessions.message_max_bytes;
      message.publication.body_bytes > most) {
    return Error{ErrorCode::Invalid, fmt::format("The payload is over max-message-size, {} bytes.", most)};
  }
  const std::string_view properties = server::Envelope::of(message.publication.payload).properties;
  if (const auto& amqp = context.node.config().amqp; properties.size() > amqp.properties_max_bytes()) {
    return Error{ErrorCode::Invalid,
                 fmt::format("The properties do not fit max-frame-size, {} bytes.", amqp.frame_max_bytes)};
  }
  if (server::Properties::of(properties).user_id.value_or(caller.name) != caller.name &&
      !may_impersonate(catalog, caller)) {
    return Error{ErrorCode::Invalid, fmt::format("The user_id property must be '{}', who publishes.", caller.name)};
  }
  const server::Exchange* exchange = catalog.exchange(vhost, name);
  if (!exchange) return Error{ErrorCode::Invalid, server::not_found(server::Resource::Exchange, vhost, name).message};
  if (exchange->internal) {
    return Error{ErrorCode::NotAllowed, fmt::format("Exchange '{}' is internal: nobody may publish to it.", name)};
  }
  for (const std::string& key : message.routing_keys) {
    WARREN_TRY(check_topic_access(catalog, caller, vhost, server::Right::Write, name, key));
  }
  return {};
}

}  // namespace

Result<> rehearse_removal(Context& context, const server::Queue& queue, server::DirectActions::Removal removal) {
  WARREN_TRY(check_has_master(context, queue));
  removal.queue = queue.id;
  context.rehearsal->actions().removals.push_back(removal);
  return {};
}

Result<> rehearse_conditions(const Context& context, const server::Queue& queue, server::DeleteConditions conditions) {
  if (!conditions.if_empty && !conditions.if_unused) return {};
  WARREN_TRY(check_has_master(context, queue));
  const server::QueueReading reading = read_queue(context, queue);
  if (conditions.if_empty && reading.report.ready + reading.waiting_dead_letters() > 0)
    return Error{ErrorCode::PreconditionFailed, subject_of(queue) + " not empty"};
  if (conditions.if_unused && reading.report.consumers > 0)
    return Error{ErrorCode::PreconditionFailed, subject_of(queue) + " in use"};
  return {};
}

Result<std::size_t> rehearse_publish(Context& context, const Request& request, const server::Submission& message) {
  const server::CatalogGuard catalog = context.node.metadata().read();
  WARREN_TRY(check_may_publish(context, *catalog, request, message));
  const std::vector<std::string_view> keys(message.routing_keys.begin(), message.routing_keys.end());
  server::Routable routable(keys, server::Envelope::of(message.publication.payload).properties);
  std::vector<QueueId>& queues = context.rehearsal->actions().published_to;
  server::route(*catalog, request.at("vhost"), request.at("exchange"), routable, queues);
  for (const QueueId queue : queues) WARREN_TRY(check_has_master(context, *catalog->queue(queue)));
  return queues.size();
}

}  // namespace warren::web
