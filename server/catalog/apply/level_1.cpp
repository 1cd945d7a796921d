#include "server/catalog/apply/level_1.hpp"

#include "server/catalog/apply/editor.hpp"
#include "server/catalog/apply/sharding.hpp"

namespace warren::server::level1 {

PolicyNames policies_for(const Vhost& vhost, const PolicyTarget& target) {
  return choose_policies(vhost.policies, vhost.operator_policies, target);
}

bool may_take_over(const Policy* policy, const PolicyTarget& target) { return policy && applies_to(*policy, target); }

void find_policies(Editor& editor) {
  Catalog& catalog = editor.catalog();
  for (auto& [vhost_name, vhost] : catalog.vhosts) {
    for (auto& [name, exchange] : vhost.exchanges) editor.assign_policies(exchange, vhost);
  }
  for (const auto& [id, held] : catalog.queues) {
    Queue queue = *held;
    editor.assign_policies(queue, catalog.vhosts.at(queue.vhost));
    editor.replace_queue(std::move(queue));
  }
}

void on_members_changed(Editor& editor) { make_all_shards(editor); }

void store_policies(Editor& editor) {
  for (const auto& [vhost_name, vhost] : editor.catalog().vhosts) {
    for (const auto& [name, exchange] : vhost.exchanges) {
      if (!exchange.policy.empty()) editor.save(row_of(vhost, exchange));
    }
    for (const auto& [name, queue] : vhost.queues) {
      if (!queue->policy.empty() || !queue->operator_policy.empty()) editor.save(row_of(*queue));
    }
  }
}

}  // namespace warren::server::level1
