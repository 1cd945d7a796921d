#include "server/catalog/apply/sharding.hpp"

#include <fmt/core.h>

#include "server/catalog/apply/apply.hpp"
#include "server/catalog/checks.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

std::string shard_prefix(std::string_view exchange) { return fmt::format("sharding: {} - ", exchange); }

// A shard that cannot be made, as when the vhost is at its limit, is left out. The others take its keys.
void make_shard(Editor& editor, Vhost& vhost, const DeclareQueue& shard, const Binding& binding) {
  if (!vhost.queues.contains(shard.name)) {
    if (!precheck(editor.catalog(), shard) || !create_queue(editor, shard, Locate::Stay)) return;
  }
  if (!apply(editor, Bind{vhost.name, binding})) return;

  // Remove the bindings with an earlier routing key only now, so that an auto-delete exchange is never left without
  // any.
  for (const Binding* other : vhost.bindings.to(Resource::Queue, shard.name)) {
    if (other->source == binding.source && other->routing_key != binding.routing_key) {
      editor.remove_binding(vhost, *other);
    }
  }
}

// The policy that shards the exchange, or null.
const Policy* sharding_policy(const Vhost& vhost, const Exchange& exchange) {
  const Policy* policy = can_be_sharded(exchange.type) ? find_named(vhost.policies, exchange.policy) : nullptr;
  return policy && shards_per_node(policy->definition) > 0 ? policy : nullptr;
}

struct WantedShard {
  NodeId node;
  Binding binding;
};

std::vector<WantedShard> wanted_shards(const Catalog& catalog, const Vhost& vhost, const Exchange& exchange) {
  std::vector<WantedShard> shards;
  const Policy* policy = sharding_policy(vhost, exchange);
  if (!policy) return shards;
  const FieldValue* given_key = find_field(policy->definition, "routing-key");
  const char* default_key = exchange.type == ExchangeType::ConsistentHash ? "1" : "";
  const std::string routing_key = given_key ? plain_text(*given_key) : default_key;
  for (const cluster::Member& member : catalog.members) {
    if (!member.voter || !member.boot) continue;
    for (std::int64_t index = 0; index < shards_per_node(policy->definition); ++index) {
      shards.push_back({member.id,
                        {.source = exchange.name,
                         .destination = shard_name(exchange.name, member.name, index),
                         .routing_key = routing_key}});
    }
  }
  return shards;
}

}  // namespace

bool can_be_sharded(ExchangeType type) {
  return type == ExchangeType::ModulusHash || type == ExchangeType::ConsistentHash;
}

std::int64_t shards_per_node(const FieldTable& definition) {
  const FieldValue* value = find_field(definition, "shards-per-node");
  return value ? std::min(value->as_integer().value_or(0), max_shards_per_node) : 0;
}

std::string shard_name(std::string_view exchange, std::string_view node, std::int64_t index) {
  return fmt::format("{}{} - {}", shard_prefix(exchange), node, index);
}

bool lacks_shards(const Catalog& catalog) {
  for (const auto& [vhost_name, vhost] : catalog.vhosts) {
    for (const auto& [name, exchange] : vhost.exchanges) {
      for (const WantedShard& shard : wanted_shards(catalog, vhost, exchange)) {
        if (!vhost.bindings.contains(shard.binding)) return true;
      }
    }
  }
  return false;
}

void make_all_shards(Editor& editor) {
  for (auto& [vhost_name, vhost] : editor.catalog().vhosts) {
    for (const auto& [name, exchange] : vhost.exchanges) make_shards(editor, vhost, exchange);
  }
}

void make_shards(Editor& editor, Vhost& vhost, const Exchange& exchange) {
  for (const auto& [node, binding] : wanted_shards(editor.catalog(), vhost, exchange)) {
    make_shard(editor, vhost,
               {.vhost = vhost.name, .name = binding.destination, .durable = exchange.durable, .node = node}, binding);
  }
}

bool binds_a_shard(const Binding& binding) {
  return binding.destination_type == Resource::Queue && binding.destination.starts_with(shard_prefix(binding.source));
}

}  // namespace warren::server
