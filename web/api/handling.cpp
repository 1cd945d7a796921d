#include "web/api/handling.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/access/permissions.hpp"
#include "server/message/exact_json.hpp"
#include "server/node/node.hpp"
#include "server/session/topology/queue_operations.hpp"
#include "server/stats/statistics.hpp"
#include "web/authorisation.hpp"

namespace warren::web {

Completion<server::Outcome> answer_put(const Reply& reply) {
  return [reply](const Result<server::Outcome>& outcome) {
    if (!outcome) return reply.fail(outcome.error());
    outcome->existed ? reply.no_content() : reply.created();
  };
}

Completion<server::Outcome> answer_delete(const Reply& reply) {
  return [reply](const Result<server::Outcome>& outcome) {
    if (!outcome) return reply.fail(outcome.error());
    outcome->existed ? reply.no_content() : reply.fail(not_found());
  };
}

void submit(Context& context, const Request& request, server::Command command, const Reply& reply,
            Completion<server::Outcome> done, std::optional<std::uint64_t> messages) {
  const server::Precondition precondition = precondition_of(request);
  const auto answer = [reply, conditional = !precondition.empty(),
                       done = std::move(done)](const Result<server::Outcome>& outcome) {
    const bool unmet = conditional && !outcome && outcome.error().code == ErrorCode::Conflict;
    unmet ? reply.send(precondition_failed(outcome.error())) : done(outcome);
  };
  context.node.metadata().submit_if(precondition, std::move(command), {request.caller.actor(), messages},
                                    context.executor, answer);
}

Result<> submit_put(Context& context, const Request& request, server::Command command, const Reply& reply) {
  submit(context, request, std::move(command), reply, answer_put(reply));
  return {};
}

Result<> submit_delete(Context& context, const Request& request, server::Command command, const Reply& reply) {
  submit(context, request, std::move(command), reply, answer_delete(reply));
  return {};
}

server::session::Topology topology_for(Context& context, const Request& request) {
  return {context.node.metadata(), context.executor, request.caller};
}

Result<> refresh_then(Context& context, const Request& request, const Reply& reply, Continuation next) {
  context.node.statistics().refresh(
      context.lifetime.guard([&context, request, reply, next] { reply.fail_if(next(context, request, reply)); }));
  return {};
}

std::vector<const server::Vhost*> vhosts_in_scope(const server::Catalog& catalog, const Request& request) {
  std::vector<const server::Vhost*> vhosts;
  if (const auto name = request.find("vhost")) {
    if (const server::Vhost* vhost = catalog.vhost(*name)) vhosts.push_back(vhost);
    return vhosts;
  }
  for (const auto& [name, vhost] : catalog.vhosts) {
    if (may_see(request.caller, vhost)) vhosts.push_back(&vhost);
  }
  return vhosts;
}

Result<server::QueuePtr> usable_queue(Context& context, const Request& request) {
  auto queue = server::session::find_usable_queue(*context.node.metadata().read(), request.at("vhost"),
                                                  request.at("queue"), std::nullopt);
  if (!queue && queue.error().code == ErrorCode::NotFound) return not_found();
  return queue;
}

Result<server::FieldTable> table_field(const Json& body, std::string_view name) {
  const auto object = object_field(body, name);
  WARREN_TRY(object);
  auto table = server::table_from_json(*object);
  WARREN_TRY(table);
  WARREN_TRY(server::take_exact_entries(body, std::string(name), *table));
  return table;
}

Json describe_rights(Context& context, const Request& request) {
  using server::Right;
  const auto catalog = context.node.metadata().read();
  const auto holds = [&](Right right) { return static_cast<bool>(check_subject(*catalog, request, right)); };
  Json rights = {{"configure", holds(Right::Configure)}, {"write", holds(Right::Write)}, {"read", holds(Right::Read)}};
  if (request.find("queue")) rights["publish"] = static_cast<bool>(check_exchange(*catalog, request, Right::Write, ""));
  return rights;
}

Json name_or_null(const std::string& name) { return name.empty() ? Json() : Json(name); }

void put_counter(Json& object, const std::string& name, const CounterReading& reading) {
  object[name] = reading.total;
  object[name + "_details"]["rate"] = std::round(reading.rate * 10) / 10;
}

Json message_stats(const std::function<CounterReading(server::Flow)>& reading_of) {
  using server::Flow;
  constexpr std::array<std::pair<const char*, Flow>, 11> names = {{
      {"publish", Flow::Published},
      {"confirm", Flow::Confirmed},
      {"return_unroutable", Flow::Returned},
      {"drop_unroutable", Flow::Dropped},
      {"deliver", Flow::Delivered},
      {"deliver_no_ack", Flow::DeliveredNoAck},
      {"get", Flow::Fetched},
      {"get_no_ack", Flow::FetchedNoAck},
      {"get_empty", Flow::FetchedEmpty},
      {"ack", Flow::Acknowledged},
      {"redeliver", Flow::Redelivered},
  }};
  Json stats;
  for (const auto& [name, flow] : names) put_counter(stats, name, reading_of(flow));
  put_counter(stats, "deliver_get",
              reading_of(Flow::Delivered) + reading_of(Flow::DeliveredNoAck) + reading_of(Flow::Fetched) +
                  reading_of(Flow::FetchedNoAck));
  return stats;
}

}  // namespace warren::web
