#include "web/api/handling.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/catalog/checks.hpp"
#include "server/catalog/permissions.hpp"
#include "server/node/node.hpp"
#include "server/stats/statistics.hpp"
#include "web/authorisation.hpp"

namespace warren::web {

Result<> submit_put(Context& context, server::Command command, const Reply& reply) {
  context.node.metadata().submit(std::move(command), context.executor, [reply](const Result<server::Outcome>& outcome) {
    if (!outcome) return reply.fail(outcome.error());
    outcome->existed ? reply.no_content() : reply.created();
  });
  return {};
}

Result<> submit_delete(Context& context, server::Command command, const Reply& reply) {
  context.node.metadata().submit(std::move(command), context.executor, [reply](const Result<server::Outcome>& outcome) {
    if (!outcome) return reply.fail(outcome.error());
    outcome->existed ? reply.no_content() : reply.fail(not_found());
  });
  return {};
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
  server::QueuePtr queue = context.node.metadata().read()->queue(request.at("vhost"), request.at("queue"));
  if (!queue) return not_found();
  WARREN_TRY(check_owner(*queue, std::nullopt));
  return queue;
}

Result<server::FieldTable> table_field(const Json& body, std::string_view name) {
  const auto object = object_field(body, name);
  WARREN_TRY(object);
  return server::table_from_json(*object);
}

Result<> check_diversion(Context& context, const Request& request, const server::FieldTable& arguments,
                         std::string_view argument) {
  const server::FieldValue* value = find_field(arguments, argument);
  if (!value || !value->as_text()) return {};
  const auto catalog = context.node.metadata().read();
  WARREN_TRY(check_subject(*catalog, request, server::Right::Read));
  return check_exchange(*catalog, request, server::Right::Write, *value->as_text());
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

void put_counter(Json& object, const std::string& name, const Tally& tally) {
  object[name] = tally.total;
  object[name + "_details"]["rate"] = std::round(tally.rate * 10) / 10;
}

Json message_stats(const std::function<Tally(server::Flow)>& tally_of) {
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
  for (const auto& [name, flow] : names) put_counter(stats, name, tally_of(flow));
  put_counter(stats, "deliver_get",
              tally_of(Flow::Delivered) + tally_of(Flow::DeliveredNoAck) + tally_of(Flow::Fetched) +
                  tally_of(Flow::FetchedNoAck));
  return stats;
}

}  // namespace warren::web
