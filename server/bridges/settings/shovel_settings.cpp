#include "server/bridges/settings/shovel_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/message/properties.hpp"

namespace warren::server::bridges {
namespace {

void read_shovel_count(KeyReader& keys, ShovelSettings& shovel) {
  const nlohmann::json* value = keys.find({"src-delete-after", "delete-after"});
  if (!value || *value == "never") return;
  if (*value == "queue-length") {
    shovel.counts_queue_length = true;
  } else if (value->is_number_integer() && *value >= 0) {
    shovel.count = value->get<std::uint64_t>();
  } else {
    keys.fail("'src-delete-after' must be never, queue-length, or a count of 0 or more");
  }
}

std::string read_property_overrides(KeyReader& keys) {
  const nlohmann::json* value = keys.find({"dest-publish-properties", "publish-properties"});
  if (!value || value->empty()) return {};
  auto encoded = properties_from_json(*value);
  if (!encoded) {
    keys.fail("'dest-publish-properties': " + encoded.error().message);
    return {};
  }
  const nlohmann::json understood = properties_to_json(*encoded);
  for (const auto& entry : value->items()) {
    if (entry.key() != "headers" && understood.contains(entry.key())) continue;
    keys.fail(fmt::format("'dest-publish-properties' cannot set '{}'", entry.key()));
  }
  return *std::move(encoded);
}

void check_shovel_ends(KeyReader& keys, const ShovelSettings& shovel, const nlohmann::json& value) {
  const ShovelEnd& source = shovel.source;
  const ShovelEnd& destination = shovel.destination;
  if (source.queue.has_value() == source.exchange.has_value()) {
    keys.fail("give either 'src-queue' or 'src-exchange'");
  }
  if (destination.queue && destination.exchange) keys.fail("give either 'dest-queue' or 'dest-exchange', not both");
  if (shovel.count && value.value("ack-mode", nlohmann::json()) == "no-ack") {
    keys.fail("'src-delete-after' cannot be a count with the ack-mode no-ack");
  }
  if (shovel.keeps_route && (!destination.queue || !std::ranges::all_of(destination.uris, &amqp::Uri::is_local))) {
    keys.fail("'dest-keep-route' needs a 'dest-queue' in this cluster, and so a 'dest-uri' without a host");
  }
}

}  // namespace

Result<ShovelSettings> ShovelSettings::read(const nlohmann::json& value) {
  if (value.is_object() && (value.value("src-protocol", nlohmann::json()) == "amqp10" ||
                            value.value("dest-protocol", nlohmann::json()) == "amqp10")) {
    return Error{ErrorCode::Invalid, "Warren's shovels speak AMQP 0-9-1 only, and not amqp10"};
  }
  KeyReader keys(value);
  keys.choice({"src-protocol"}, {"amqp091", "local"});
  keys.choice({"dest-protocol"}, {"amqp091", "local"});
  ShovelSettings shovel{
      .source = {keys.uris({"src-uri"}), keys.nonempty_name({"src-queue"}), keys.nonempty_name({"src-exchange"}),
                 keys.name({"src-exchange-key"}), keys.table({"src-queue-args"}), keys.flag({"src-predeclared"})},
      .destination = {keys.uris({"dest-uri"}), keys.nonempty_name({"dest-queue"}), keys.name({"dest-exchange"}),
                      keys.name({"dest-exchange-key"}), keys.table({"dest-queue-args"}),
                      keys.flag({"dest-predeclared"})},
      .flow = keys.flow({"src-prefetch-count", "prefetch-count"}),
      .consumer_arguments = keys.table({"src-consumer-args"}),
      .adds_forward_headers = keys.flag({"dest-add-forward-headers", "add-forward-headers"}),
      .adds_timestamp_header = keys.flag({"dest-add-timestamp-header", "add-timestamp-header"}),
      .property_overrides = read_property_overrides(keys),
      .yields_to_consumers = keys.flag({"src-yield-to-consumers"}),
      .keeps_route = keys.flag({"dest-keep-route"})};
  read_shovel_count(keys, shovel);
  check_shovel_ends(keys, shovel, value);
  WARREN_TRY(keys.finish());
  return shovel;
}

}  // namespace warren::server::bridges
