#include "server/catalog/sharding.hpp"

#include <fmt/core.h>

#include "server/catalog/apply.hpp"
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

  // Those under an earlier routing key go second, so that an auto-delete exchange is never left unused.
  for (const Binding* other : vhost.bindings.to(Resource::Queue, shard.name)) {
    if (other->source == binding.source && other->routing_key != binding.routing_key) {
      editor.remove_binding(vhost, *other);
    }
  }
}

}  // namespace

void make_shards(Editor& editor, Vhost& vhost, const Exchange& exchange) {
  if (exchange.type != ExchangeType::ModulusHash && exchange.type != ExchangeType::ConsistentHash) return;
  const Policy* policy = find_named(vhost.policies, exchange.policy);
  const FieldValue* per_node = policy ? find_field(policy->definition, "shards-per-node") : nullptr;
  if (!per_node) return;

  const FieldValue* given_key = find_field(policy->definition, "routing-key");
  const char* default_key = exchange.type == ExchangeType::ConsistentHash ? "1" : "";
  const std::string routing_key = given_key ? plain_text(*given_key) : default_key;
  for (const cluster::Member& member : editor.catalog().members) {
    if (!member.voter || !member.boot) continue;
    for (std::int64_t index = 0; index < per_node->as_integer().value_or(0); ++index) {
      const std::string name = fmt::format("{}{} - {}", shard_prefix(exchange.name), member.name, index);
      make_shard(editor, vhost, {.vhost = vhost.name, .name = name, .durable = exchange.durable, .node = member.id},
                 {.source = exchange.name, .destination = name, .routing_key = routing_key});
    }
  }
}

bool binds_a_shard(const Binding& binding) {
  return binding.destination_type == Resource::Queue && binding.destination.starts_with(shard_prefix(binding.source));
}

}  // namespace warren::server
