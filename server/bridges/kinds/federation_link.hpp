// What the links of federated exchanges and queues have in common: they bring messages from an upstream into their own
// vhost.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "server/bridges/bridge.hpp"
#include "server/bridges/settings/definitions.hpp"
#include "server/bridges/settings/upstream_settings.hpp"
#include "server/catalog/checks.hpp"

namespace warren::server::bridges {

inline constexpr std::string_view received_from_header = "x-received-from";

class FederationLink : public Bridge {
 protected:
  FederationLink(const Context& context, const BridgeKey& key, const Definition& definition, UpstreamSettings upstream)
      : Bridge(context, plan_of(key, definition, upstream)), upstream_(std::move(upstream)) {}

  // The link exists only as long as its exchange or queue does.
  void prepare_destination(Endpoint& /*destination*/, Completion<> done) override { done({}); }

  std::string consumer_tag() const { return upstream_.consumer_tag_for(key().upstream); }

  const UpstreamSettings upstream_;

 private:
  static Plan plan_of(const BridgeKey& key, const Definition& definition, const UpstreamSettings& upstream) {
    Plan plan{
        .key = key,
        .connection_name = fmt::format("Federation link (upstream: {}, policy: {})", key.upstream, definition.policy),
        .sources = upstream.uris,
        .destinations = {amqp::Uri{.shown = "amqp://"}},
        .default_vhost = key.vhost,
        .flow = upstream.flow,
        .exchange = key.name};
    if (key.kind == BridgeKind::FederatedQueue) {
      plan.exchange = "";
      plan.routing_key = plan.queue = key.name;
    }
    return plan;
  }
};

}  // namespace warren::server::bridges
