#include "server/catalog/catalog.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <nlohmann/json.hpp>

#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/policies/policies.hpp"

namespace warren::server {

const Exchange* Catalog::exchange(std::string_view vhost_name, std::string_view name) const {
  const Vhost* host = vhost(vhost_name);
  return host ? find_named(host->exchanges, name) : nullptr;
}

QueuePtr Catalog::queue(std::string_view vhost_name, std::string_view name) const {
  const Vhost* host = vhost(vhost_name);
  const QueuePtr* found = host ? find_named(host->queues, name) : nullptr;
  return found ? *found : nullptr;
}

QueuePtr Catalog::queue(QueueId id) const {
  const auto found = queues.find(id);
  return found == queues.end() ? nullptr : found->second;
}

MoveJobPtr Catalog::job(JobId id) const {
  const auto found = jobs.find(id);
  return found == jobs.end() ? nullptr : found->second;
}

const cluster::Member* Catalog::member(NodeId id) const {
  const auto found = std::ranges::find(members, id, &cluster::Member::id);
  return found == members.end() ? nullptr : &*found;
}

void Catalog::set_members(std::vector<cluster::Member> all) {
  members.clear();
  displaced.clear();
  for (cluster::Member& each : all) {
    if (each.displaced) each.name += ".old";
    if (each.displaced && std::ranges::count(displaced, each.name, &cluster::Member::name) > 0)
      each.name += fmt::format("-{:04x}", each.id.value() & 0xffff);
    (each.displaced ? displaced : members).push_back(std::move(each));
  }
  std::ranges::sort(members, {}, &cluster::Member::name);
}

std::vector<cluster::Member> Catalog::holders() const {
  std::vector<cluster::Member> all = members;
  all.insert(all.end(), displaced.begin(), displaced.end());
  return all;
}

const Batch* Catalog::next_import_part() const {
  for (const auto& [id, import] : imports) {
    if (import.committed) return import.parts.begin()->second.get();
  }
  return nullptr;
}

std::vector<QueueId> Catalog::owned_by(const ConnectionRef& owner, std::size_t most) const {
  std::vector<QueueId> found;
  auto at = owned.lower_bound(std::tuple(owner.node, owner.boot, owner.connection, QueueId()));
  for (; at != owned.end() && found.size() < most; ++at) {
    const auto [node, boot, connection, id] = at->first;
    if (ConnectionRef{node, boot, connection} != owner) break;
    found.push_back(id);
  }
  return found;
}

std::optional<Command> Catalog::next_step() const {
  if (next_import_part()) return ContinueImport{};
  if (!unfinished.empty()) return ContinueChange{};
  if (!vhosts_to_sweep.empty()) return SweepBindings{};
  return std::nullopt;
}

std::string Catalog::node_name(NodeId id) const {
  if (const cluster::Member* found = member(id)) return found->name;
  const auto found = std::ranges::find(displaced, id, &cluster::Member::id);
  return found == displaced.end() ? "a former member" : found->name;
}

std::string Catalog::cluster_name() const {
  const std::string* stored = find_named(global_parameters, "cluster_name");
  const auto name = stored ? nlohmann::json::parse(*stored, nullptr, false) : nlohmann::json();
  return name.is_string() ? name.get<std::string>() : "warren";
}

std::vector<QueuePtr> Catalog::shards(std::string_view vhost_name, std::string_view exchange_name) const {
  std::vector<QueuePtr> found;
  if (!exchange(vhost_name, exchange_name)) return found;
  const Vhost& host = *vhost(vhost_name);
  for (const Binding* binding : host.bindings.from(exchange_name)) {
    if (!binds_a_shard(*binding)) continue;
    const QueuePtr& shard = host.queues.at(binding->destination);
    if (found.empty() || found.back() != shard) found.push_back(shard);
  }
  return found;
}

FieldTable Catalog::effective_definition(const Queue& governed) const {
  const Vhost* host = vhost(governed.vhost);
  if (!host) return {};
  return merge_definitions(find_named(host->policies, governed.policy),
                           find_named(host->operator_policies, governed.operator_policy));
}

}  // namespace warren::server
