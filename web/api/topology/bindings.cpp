// Bindings, which have no names: the API tells those between the same two ends apart by a `properties_key`.
#include "web/api/topology/bindings.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "server/message/exact_json.hpp"
#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/api/topology/declared_name.hpp"
#include "web/list.hpp"
#include "web/url.hpp"

namespace warren::web {
namespace {

using server::Binding;
using VhostBindings = std::vector<std::pair<std::string, Binding>>;

std::string with_arguments_digest(const std::string& key, const Binding& binding) {
  constexpr std::size_t digest_bytes = 6;
  if (binding.arguments.empty()) return key.empty() ? "~" : key;
  const std::string digest = crypto::digest(crypto::Digest::Sha256, canonical_form(binding.arguments));
  return key + "~" + text::to_base64_url(digest.substr(0, digest_bytes));
}

std::string properties_key(const Binding& binding) {
  std::string key;
  for (const char c : binding.routing_key) key += c == ' ' ? "+" : c == '~' ? "%7E" : percent_encode({&c, 1});
  return with_arguments_digest(key, binding);
}

// What the key has become if a client put it into the path without escaping it again, as Ansible does.
std::string decoded_properties_key(const Binding& binding) {
  std::string key = binding.routing_key;
  std::ranges::replace(key, ' ', '+');
  return with_arguments_digest(key, binding);
}

std::string plain_properties_key(const Binding& binding) { return with_arguments_digest(binding.routing_key, binding); }

// A binding with the ends that the path names. It names no source when it asks for all that lead to a destination.
Binding ends_in(const Request& request) {
  const auto queue = request.find("queue");
  return {.source = request.find("source").value_or(""),
          .destination_type = queue ? server::Resource::Queue : server::Resource::Exchange,
          .destination = queue.value_or(request.find("exchange").value_or(""))};
}

Binding implied_binding(const std::string& queue) { return {.destination = queue, .routing_key = queue}; }

bool ends_exist(const server::Catalog& catalog, const Request& request) {
  for (const auto& [placeholder, name] : request.path) {
    if (placeholder == "queue" && !catalog.queue(request.at("vhost"), name)) return false;
    const bool is_exchange = placeholder == "source" || placeholder == "exchange";
    if (is_exchange && !catalog.exchange(request.at("vhost"), name)) return false;
  }
  return true;
}

// Those with whichever ends the path names.
VhostBindings bindings_in_scope(Context& context, const Request& request) {
  const auto catalog = context.node.metadata().read();
  if (!ends_exist(*catalog, request)) return VhostBindings();
  const auto source = request.find("source");
  const Binding ends = ends_in(request);
  const bool has_destination = request.find("queue") || request.find("exchange");

  VhostBindings found;
  for (const server::Vhost* vhost : vhosts_in_scope(*catalog, request)) {
    const auto add = [&](const Binding& binding) {
      if (!source || binding.source == *source) found.emplace_back(vhost->name, binding);
    };
    if (request.find("queue")) add(implied_binding(ends.destination));
    if (!has_destination && ends.source.empty()) {
      for (const auto& [name, queue] : vhost->queues) add(implied_binding(name));
    }
    const server::Bindings& held = vhost->bindings;
    for (const Binding* binding : has_destination ? held.to(ends.destination_type, ends.destination)
                                  : source        ? held.from(*source)
                                                  : held.all()) {
      add(*binding);
    }
  }
  return found;
}

Result<Binding> binding_in_path(Context& context, const Request& request) {
  const auto bindings = bindings_in_scope(context, request);
  for (const auto key_of : {properties_key, decoded_properties_key, plain_properties_key}) {
    for (const auto& [vhost, binding] : bindings) {
      if (key_of(binding) == request.at("properties_key")) return binding;
    }
  }
  return not_found();
}

Result<> list_bindings(Context& context, const Request& request, Reply reply) {
  const auto bindings = std::make_shared<const VhostBindings>(bindings_in_scope(context, request));
  const auto name = [&](std::size_t i) -> std::string_view { return bindings->at(i).second.destination; };
  const auto item = [bindings](std::size_t i) {
    return describe_binding(bindings->at(i).first, bindings->at(i).second);
  };
  return reply_with_list(request, reply,
                         LazyList{.size = bindings->size(), .name = name, .item = item, .streamed = true});
}

Result<> show_binding(Context& context, const Request& request, Reply reply) {
  const auto binding = binding_in_path(context, request);
  WARREN_TRY(binding);
  return reply_with_item(request, reply, describe_binding(request.at("vhost"), *binding));
}

Result<> add_binding(Context& context, const Request& request, Reply reply) {
  const auto body = request.json();
  WARREN_TRY(body);
  const Json given_key = body->value("routing_key", Json());
  // People write a hash exchange's weights as numbers.
  const auto routing_key =
      given_key.is_number_integer() ? Result<std::string>(given_key.dump()) : text_field(*body, "routing_key", "");
  const auto arguments = table_field(*body, "arguments");
  WARREN_TRY(routing_key);
  WARREN_TRY(arguments);
  Binding binding = ends_in(request);
  binding.source = declared_name(context, request, server::Resource::Exchange, binding.source);
  binding.destination = declared_name(context, request, binding.destination_type, binding.destination);
  binding.routing_key = *routing_key;
  binding.arguments = *arguments;

  const std::string location = percent_encode(binding.destination) + "/" + percent_encode(properties_key(binding));
  const auto answer = [reply, location](const Result<server::Outcome>& outcome) {
    if (!outcome) return reply.fail(outcome.error());
    reply.send({.status = 201, .headers = {{"Location", location}}});
  };
  topology_for(context, request).submit(server::Bind{request.at("vhost"), binding}, answer);
  return {};
}

Result<> delete_binding(Context& context, const Request& request, Reply reply) {
  const auto binding = binding_in_path(context, request);
  WARREN_TRY(binding);
  topology_for(context, request).submit(server::Unbind{request.at("vhost"), *binding}, answer_delete(reply));
  return {};
}

constexpr std::string_view binding_example = R"({"routing_key":"orders.#","arguments":{}})";

constexpr std::array binding_table = {
    Route{Method::Get, "/api/bindings", Access::Management, list_bindings, "List the bindings", list_options},
    Route{Method::Get, "/api/bindings/{vhost}", Access::Management, list_bindings, "List a vhost's bindings",
          list_options},
    Route{Method::Get, "/api/queues/{vhost}/{queue}/bindings", Access::Management, list_bindings,
          "List the bindings that lead to a queue", list_options},
    Route{Method::Get, "/api/exchanges/{vhost}/{source}/bindings/source", Access::Management, list_bindings,
          "List the bindings that lead from an exchange", list_options},
    Route{Method::Get, "/api/exchanges/{vhost}/{exchange}/bindings/destination", Access::Management, list_bindings,
          "List the bindings that lead to an exchange", list_options},

    Route{Method::Get, "/api/bindings/{vhost}/e/{source}/q/{queue}", Access::Management, list_bindings,
          "List the bindings from an exchange to a queue", list_options},
    Route{Method::Post, "/api/bindings/{vhost}/e/{source}/q/{queue}", Access::Bind, add_binding,
          "Bind a queue to an exchange", "", binding_example},
    Route{Method::Get, "/api/bindings/{vhost}/e/{source}/q/{queue}/{properties_key}", Access::Management, show_binding,
          "Show a binding to a queue", "columns"},
    Route{Method::Delete, "/api/bindings/{vhost}/e/{source}/q/{queue}/{properties_key}", Access::Bind, delete_binding,
          "Remove a binding to a queue"},

    Route{Method::Get, "/api/bindings/{vhost}/e/{source}/e/{exchange}", Access::Management, list_bindings,
          "List the bindings from one exchange to another", list_options},
    Route{Method::Post, "/api/bindings/{vhost}/e/{source}/e/{exchange}", Access::Bind, add_binding,
          "Bind an exchange to another", "", binding_example},
    Route{Method::Get, "/api/bindings/{vhost}/e/{source}/e/{exchange}/{properties_key}", Access::Management,
          show_binding, "Show a binding to an exchange", "columns"},
    Route{Method::Delete, "/api/bindings/{vhost}/e/{source}/e/{exchange}/{properties_key}", Access::Bind,
          delete_binding, "Remove a binding to an exchange"},
};

}  // namespace

Json describe_binding(const std::string& vhost, const Binding& binding) {
  Json item = {{"vhost", vhost},
               {"source", binding.source},
               {"destination", binding.destination},
               {"destination_type", name_of(binding.destination_type)},
               {"routing_key", binding.routing_key},
               {"properties_key", properties_key(binding)}};
  put_table(item, "arguments", binding.arguments);
  return item;
}

Routes binding_routes() { return binding_table; }

}  // namespace warren::web
