#include "server/bridges/settings/upstream_settings.hpp"

#include <nlohmann/json.hpp>

#include "server/catalog/checks.hpp"
#include "server/message/properties.hpp"

namespace warren::server::bridges {
namespace {

FieldTable read_upstream_queue_arguments(KeyReader& keys) {
  FieldTable arguments{{"x-internal-purpose", FieldValue::text("federation")},
                       {"x-queue-type", FieldValue::text(keys.choice({"queue-type"}, {"classic", "quorum"}))}};
  if (const auto period = keys.number({"expires"}, 1, longest_period.count())) {
    arguments.push_back({"x-expires", FieldValue::integer(*period)});
  }
  if (const auto period = keys.number({"message-ttl"}, 0, longest_period.count())) {
    arguments.push_back({"x-message-ttl", FieldValue::integer(*period)});
  }
  return arguments;
}

}  // namespace

std::string UpstreamSettings::consumer_tag_for(const std::string& upstream) const {
  return consumer_tag.value_or(("federation-link-" + upstream).substr(0, max_name_bytes));
}

Result<UpstreamSettings> UpstreamSettings::read(const nlohmann::json& value) {
  KeyReader keys(value);
  UpstreamSettings upstream{.uris = keys.uris({"uri"}),
                            .flow = keys.flow({"prefetch-count"}),
                            .trusts_user_id = keys.flag({"trust-user-id"}),
                            .max_hops = keys.number({"max-hops"}, 0, INT16_MAX).value_or(1),
                            .queue_arguments = read_upstream_queue_arguments(keys),
                            .removes_queue = keys.choice({"resource-cleanup-mode"}, {"default", "never"}) == "default",
                            .consumer_tag = keys.nonempty_name({"consumer-tag"})};

  // Unlike a shovel, a link does not give up at a delay of zero.
  if (upstream.flow.reconnect_delay == 0s) upstream.flow.reconnect_delay = 1s;

  // These two are part of a link's key. The others only tune RabbitMQ's own links.
  keys.name({"exchange"});
  keys.name({"queue"});
  keys.flag({"bind-nowait"});
  keys.choice({"channel-use-mode"}, {"multiple", "single"});

  // Files from RabbitMQ 3 may have this key.
  if (keys.find({"ha-policy"})) {
    upstream.flow.warnings.emplace_back("'ha-policy' does nothing. A policy upstream can mirror the link's queue");
  }
  WARREN_TRY(keys.finish());
  return upstream;
}

}  // namespace warren::server::bridges
