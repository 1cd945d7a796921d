// The state of shovels and federation links, and restarting them. They are defined through parameters.
#include <array>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "server/bridges/host/survey.hpp"
#include "server/node/node.hpp"
#include "web/api/bridges/bridge_description.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/api/topology/parameters.hpp"
#include "web/list.hpp"

namespace warren::web {
namespace {

namespace bridges = server::bridges;

enum class BridgeFamily : std::uint8_t { Shovels, Links, All };

struct SelectedBridges {
  server::Catalog catalog;
  bridges::Definitions definitions;

  server::BridgePlacement placement_of(const server::BridgeKey& key) const {
    return catalog.bridges.contains(key) ? catalog.bridges.at(key) : server::BridgePlacement{};
  }
};

// Those that the path selects.
SelectedBridges select_bridges(Context& context, const Request& request, BridgeFamily family) {
  SelectedBridges selected{context.node.metadata().snapshot()};
  selected.definitions = bridges::find_definitions(selected.catalog);
  const auto vhost = request.find("vhost");
  const auto name = request.find("name");
  const auto id = request.find("id");
  std::erase_if(selected.definitions, [&](const auto& entry) {
    const server::BridgeKey& key = entry.first;
    const BridgeFamily own = key.kind == server::BridgeKind::Shovel ? BridgeFamily::Shovels : BridgeFamily::Links;
    return (family != BridgeFamily::All && family != own) || (vhost && *vhost != key.vhost) ||
           (name && *name != key.name) || (id && *id != link_id(key));
  });
  return selected;
}

void describe_bridges(Context& context, const Request& request, BridgeFamily family, std::function<void(Json)> done) {
  const auto selected = std::make_shared<const SelectedBridges>(select_bridges(context, request, family));
  std::set<NodeId> nodes;
  for (const auto& [key, definition] : selected->definitions) nodes.insert(selected->placement_of(key).node);
  nodes.erase(NodeId());

  const auto describe = [selected, now = context.executor.wall_time(),
                         done = std::move(done)](const bridges::Survey& survey) {
    Json list = Json::array();
    for (const auto& [key, definition] : selected->definitions) {
      const NodeId node = selected->placement_of(key).node;
      BridgeSample sample{key, definition, node ? selected->catalog.node_name(node) : "", nullptr, false, now};
      if (const auto answer = survey.find(node); answer == survey.end()) {
        sample.node_is_silent = static_cast<bool>(node);
      } else if (answer->second.contains(key)) {
        sample.report = &answer->second.at(key);
      }
      list.push_back(describe_bridge(sample));
    }
    done(std::move(list));
  };
  bridges::survey(context.node.rpc(), nodes, context.executor, describe);
}

template <BridgeFamily family>
Result<> list_bridges(Context& context, const Request& request, Reply reply) {
  describe_bridges(context, request, family,
                   [request, reply](const Json& list) { reply.fail_if(reply_with_list(request, reply, list)); });
  return {};
}

Json keep_bridges(const Json& list, const auto& wanted) {
  Json kept = Json::array();
  std::copy_if(list.begin(), list.end(), std::back_inserter(kept), wanted);
  return kept;
}

Result<> list_links_that_are_down(Context& context, const Request& request, Reply reply) {
  describe_bridges(context, request, BridgeFamily::Links, [request, reply](const Json& list) {
    const Json down = keep_bridges(list, [](const Json& link) { return link.at("status") != "running"; });
    reply.fail_if(reply_with_list(request, reply, down));
  });
  return {};
}

Result<> check_bridges(Context& context, const Request& request, Reply reply) {
  describe_bridges(context, request, BridgeFamily::All, [reply](const Json& list) {
    const Json stuck = keep_bridges(list, [](const Json& bridge) {
      return bridge.contains("reason") || bridge.contains("error") || bridge.value("blocked_status", "") == "blocked";
    });
    if (stuck.empty()) return reply.json({{"status", "ok"}});
    reply.json(
        {{"status", "failed"}, {"reason", "Some shovels or federation links cannot move messages"}, {"bridges", stuck}},
        503);
  });
  return {};
}

template <BridgeFamily family>
Result<> restart_bridge(Context& context, const Request& request, Reply reply) {
  const SelectedBridges selected = select_bridges(context, request, family);
  if (selected.definitions.empty()) return not_found();
  const auto& [key, definition] = *selected.definitions.begin();
  if (definition.stopped) {
    return Error{ErrorCode::PreconditionFailed, "It is stopped. Start it with a POST to its parameter's /start."};
  }
  const server::BridgePlacement placed = selected.placement_of(key);
  context.node.metadata().submit(server::PlaceBridges{{{key, placed.epoch, placed.node, placed.boot}}},
                                 context.executor, reply.when_done());
  return {};
}

Request for_shovel_parameter(Request request) {
  request.path["component"] = server::shovel_component;
  return request;
}

Result<> show_shovel(Context& context, const Request& request, Reply reply) {
  return show_parameter(context, for_shovel_parameter(request), std::move(reply));
}

Result<> delete_shovel(Context& context, const Request& request, Reply reply) {
  submit(context, request,
         server::SetParameter{request.at("vhost"), std::string(server::shovel_component), request.at("name")}, reply,
         reply.when_done());
  return {};
}

constexpr auto list_shovels = list_bridges<BridgeFamily::Shovels>;
constexpr auto list_links = list_bridges<BridgeFamily::Links>;

constexpr std::array bridge_table = {
    Route{Method::Get, "/api/shovels", Access::Monitoring, list_shovels, "List the shovels, with their state",
          list_options},
    Route{Method::Get, "/api/shovels/{vhost}", Access::Monitoring, list_shovels, "List a vhost's shovels",
          list_options},
    Route{Method::Get, "/api/shovels/vhost/{vhost}/{name}", Access::Policymaker, show_shovel,
          "Show a shovel's parameter", "columns"},
    Route{Method::Delete, "/api/shovels/vhost/{vhost}/{name}", Access::Policymaker, delete_shovel, "Delete a shovel"},
    Route{Method::Delete, "/api/shovels/vhost/{vhost}/{name}/restart", Access::Monitoring,
          restart_bridge<BridgeFamily::Shovels>, "Restart a shovel"},
    Route{Method::Get, "/api/federation-links", Access::Monitoring, list_links,
          "List the federation links, with their state", list_options},
    Route{Method::Get, "/api/federation-links/{vhost}", Access::Monitoring, list_links,
          "List a vhost's federation links", list_options},
    Route{Method::Get, "/api/federation-links/state/down", Access::Monitoring, list_links_that_are_down,
          "List the federation links that are not running", list_options},
    Route{Method::Get, "/api/federation-links/{vhost}/state/down", Access::Monitoring, list_links_that_are_down,
          "List a vhost's federation links that are not running", list_options},
    Route{Method::Delete, "/api/federation-links/vhost/{vhost}/{id}/{node}/restart", Access::Monitoring,
          restart_bridge<BridgeFamily::Links>, "Restart a federation link"},
    Route{Method::Get, "/api/health/checks/bridges", Access::Monitoring, check_bridges,
          "Fail if a shovel or a federation link has failed or is blocked"},
};

}  // namespace

Routes bridge_routes() { return bridge_table; }

}  // namespace warren::web
