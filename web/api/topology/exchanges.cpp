// Listing, declaring and deleting exchanges.
#include <array>
#include <nlohmann/json.hpp>

#include "server/message/exact_json.hpp"
#include "server/node/node.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/api/topology/declared_name.hpp"
#include "web/api/topology/queue_description.hpp"
#include "web/list.hpp"

namespace warren::web {
namespace {

// A delaying exchange keeps what is not yet due in a queue of its own.
void put_delayed(Json& item, Context& context, QueueId delay_queue) {
  const auto queue = context.node.metadata().read()->queue(delay_queue);
  if (!queue) return;
  const Json store = QueueDescriber(context).describe(*queue);
  item["messages_delayed"] = store["messages"];
  for (const char* name : {"node", "slave_nodes", "synchronised_slave_nodes", "replicas", "safety"})
    item[name] = store[name];
}

Json describe_exchange(Context& context, const std::string& vhost, const server::Exchange& exchange) {
  Json item = {{"name", exchange.name},
               {"vhost", vhost},
               {"type", name_of(exchange.type)},
               {"durable", exchange.durable},
               {"auto_delete", exchange.auto_delete},
               {"internal", exchange.internal}};
  put_table(item, "arguments", exchange.arguments);
  if (!exchange.policy.empty()) item["policy"] = exchange.policy;
  if (exchange.delay_queue) put_delayed(item, context, exchange.delay_queue);
  const server::TrafficMeters& traffic = context.node.statistics().traffic();
  put_counter(item["message_stats"], "publish_in", traffic.of({vhost, exchange.name, server::Flow::IntoExchange}));
  put_counter(item["message_stats"], "publish_out", traffic.of({vhost, exchange.name, server::Flow::OutOfExchange}));
  return item;
}

Result<> list_exchanges(Context& context, const Request& request, const Reply& reply) {
  const auto catalog = std::make_shared<const server::Catalog>(context.node.metadata().snapshot());
  std::vector<std::pair<const server::Vhost*, const server::Exchange*>> exchanges;
  for (const server::Vhost* vhost : vhosts_in_scope(*catalog, request)) {
    for (const auto& [name, exchange] : vhost->exchanges) exchanges.emplace_back(vhost, &exchange);
  }
  const auto name = [&](std::size_t i) -> std::string_view { return exchanges[i].second->name; };
  const auto item = [&context, catalog, exchanges](std::size_t i) {
    return describe_exchange(context, exchanges[i].first->name, *exchanges[i].second);
  };
  return reply_with_list(request, reply,
                         LazyList{.size = exchanges.size(), .name = name, .item = item, .streamed = true});
}

Result<> show_exchange(Context& context, const Request& request, const Reply& reply) {
  std::optional<server::Exchange> exchange;
  {
    const auto catalog = context.node.metadata().read();
    if (const auto* found = catalog->exchange(request.at("vhost"), request.at("exchange"))) exchange = *found;
  }
  if (!exchange) return not_found();
  Json item = describe_exchange(context, request.at("vhost"), *exchange);
  item["allowed"] = describe_rights(context, request);
  return reply_with_item(request, reply, item);
}

Result<> declare_exchange(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const auto type = text_field(*body, "type", "direct");
  const auto durable = bool_field(*body, "durable", false);
  const auto auto_delete = bool_field(*body, "auto_delete", false);
  const auto internal = bool_field(*body, "internal", false);
  const auto arguments = table_field(*body, "arguments");
  WARREN_TRY(type);
  WARREN_TRY(durable);
  WARREN_TRY(auto_delete);
  WARREN_TRY(internal);
  WARREN_TRY(arguments);
  const server::DeclareExchange command{
      .vhost = request.at("vhost"),
      .name = declared_name(context, request, server::Resource::Exchange, request.at("exchange")),
      .type = *type,
      .durable = *durable,
      .auto_delete = *auto_delete,
      .internal = *internal,
      .arguments = *arguments};
  topology_for(context, request).submit(command, answer_put(reply));
  return {};
}

Result<> delete_exchange(Context& context, const Request& request, Reply reply) {
  const server::DeleteExchange command{request.at("vhost"), request.at("exchange"), request.flag("if-unused")};
  // Over AMQP a reserved name is refused even if no exchange has it.
  if (!context.node.metadata().read()->exchange(command.vhost, command.name)) return not_found();
  topology_for(context, request).submit(command, answer_delete(reply));
  return {};
}

constexpr std::array exchange_table = {
    Route{Method::Get, "/api/exchanges", Access::Management, with_statistics<list_exchanges>, "List the exchanges",
          list_options},
    Route{Method::Get, "/api/exchanges/{vhost}", Access::Management, with_statistics<list_exchanges>,
          "List a vhost's exchanges", list_options},
    Route{Method::Get, "/api/exchanges/{vhost}/{exchange}", Access::Management, with_statistics<show_exchange>,
          "Show an exchange; the nameless one is amq.default", "columns"},
    Route{Method::Put, "/api/exchanges/{vhost}/{exchange}", Access::Configure, declare_exchange, "Declare an exchange",
          "", R"({"type":"topic","durable":true,"auto_delete":false,"internal":false,"arguments":{}})"},
    Route{Method::Delete, "/api/exchanges/{vhost}/{exchange}", Access::Configure, delete_exchange,
          "Delete an exchange and its bindings", "if-unused"},
};

}  // namespace

Routes exchange_routes() { return exchange_table; }

}  // namespace warren::web
