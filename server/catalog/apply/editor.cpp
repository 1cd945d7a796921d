#include "server/catalog/apply/editor.hpp"

#include <algorithm>

#include "server/catalog/apply/catalog_notices.hpp"
#include "server/catalog/level_1.hpp"
#include "server/catalog/policies/policies.hpp"

namespace warren::server {
namespace {

auto ownership(const ConnectionRef& owner, QueueId queue) {
  return std::tuple(owner.node, owner.boot, owner.connection, queue);
}

}  // namespace

Editor::Editor(Catalog& catalog, cluster::RowWriter* rows, Changes& changes, const CommandContext& context)
    : catalog_(catalog), rows_(rows), changes_(changes), context_(context), note_(context.note) {}

Editor::~Editor() { finish_history(); }

Vhost* Editor::vhost(const std::string& name) {
  const auto found = catalog_.vhosts.find(name);
  return found == catalog_.vhosts.end() ? nullptr : &found->second;
}

Result<Pattern> Editor::pattern(std::string_view text) {
  if (catalog_.level < feature::decided_commands) return level1::compile(text);
  Result<Pattern> pattern = context_.decisions.pattern(text);
  if (pattern && !pattern->usable()) met_unusable_pattern_ = true;
  return pattern;
}

bool Editor::may_reassign(const Vhost& vhost, const PolicyTarget& target, const Policy* changed) const {
  if (catalog_.level < feature::decided_commands) return level1::may_take_over(changed, target);
  return policies_for(vhost, target).has_value();
}

std::optional<PolicyNames> Editor::policies_for(const Vhost& vhost, const PolicyTarget& target) const {
  if (catalog_.level < feature::decided_commands) return level1::policies_for(vhost, target);
  return context_.decisions.policies_for(vhost.name, target);
}

void Editor::assign_policies(Queue& queue, const Vhost& vhost) const {
  if (auto names = queue.delays_for.empty() ? policies_for(vhost, target_of(queue)) : std::nullopt) {
    queue.policy = std::move(names->policy);
    queue.operator_policy = std::move(names->operator_policy);
  }
  derive_settings(queue, vhost);
}

void Editor::assign_policies(Exchange& exchange, const Vhost& vhost) const {
  if (auto names = policies_for(vhost, target_of(exchange))) exchange.policy = std::move(names->policy);
  derive_settings(exchange, vhost);
}

void Editor::save(TableRow row) {
  if (!rows_) return;
  const auto table = static_cast<std::size_t>(row.table);
  const cluster::TableSchema& schema = catalog_schema()[table];
  // Leave off the empty trailing cells that later levels added. A row then has the same form whether or not it has been
  // rewritten since the level rose.
  const auto blank = [](const cluster::Cell& cell) { return cell == cluster::Cell() || cell == cluster::Cell(""); };
  row.cells.resize(std::min(row.cells.size(), schema.width_at(catalog_.level)));
  while (row.cells.size() > schema.width_at(schema.since()) && blank(row.cells.back())) row.cells.pop_back();
  rows_->put(table, std::move(row.cells));
}

void Editor::erase(TableRow row) {
  if (!rows_) return;
  const auto table = static_cast<std::size_t>(row.table);
  row.cells.resize(catalog_schema()[table].key_columns);
  rows_->erase(table, std::move(row.cells));
}

void Editor::add_exchange(Vhost& vhost, Exchange exchange) {
  free_name(vhost, Resource::Exchange, exchange.name);
  assign_policies(exchange, vhost);
  exchange.matcher = make_matcher(exchange.type, exchange.arguments);
  save(row_of(vhost, exchange));
  notify([&] { return notice::exchange_created(vhost, exchange); });
  rerouted_.add(exchange.name);
  std::string name = exchange.name;
  vhost.exchanges.put(std::move(name), std::move(exchange));
}

void Editor::add_queue(Queue queue) {
  const auto added = std::make_shared<const Queue>(std::move(queue));
  catalog_.queues.put(added->id, added);
  Vhost& vhost = catalog_.vhosts.at(added->vhost);
  if (added->delays_for.empty()) {
    free_name(vhost, Resource::Queue, added->name);
    vhost.queues.put(added->name, added);
    ++changes_.queue_churn[added->placement.master].created;
    notify([&] { return notice::queue_created(*added); });
  } else {
    vhost.exchanges.edit(added->delays_for).delay_queue = added->id;
  }
  rerouted_.add(added->delays_for.empty() ? added->name : added->delays_for);
  catalog_.loads.add(added->placement);
  if (const auto& owner = added->owner) catalog_.owned.put(ownership(*owner, added->id), added->id);
  changes_.queues.push_back(added->id);
  if (!stores()) return;
  save(row_of(*added));
  save(row_of(added->id, added->placement));
}

void Editor::replace_queue(Queue queue) {
  QueuePtr& held = catalog_.queues.edit(queue.id);
  if (held->placement != queue.placement) {
    catalog_.loads.remove(held->placement);
    catalog_.loads.add(queue.placement);
    save(row_of(queue.id, queue.placement));
  }
  const bool reassigned = held->policy != queue.policy || held->operator_policy != queue.operator_policy;
  if (reassigned && stores()) save(row_of(queue));
  if (reassigned && queue.delays_for.empty()) notify([&] { return notice::queue_policy_changed(catalog_, queue); });
  held = std::make_shared<const Queue>(std::move(queue));
  if (held->delays_for.empty()) catalog_.vhosts.at(held->vhost).queues.edit(held->name) = held;
  changes_.queues.push_back(held->id);
}

void Editor::put_job(MoveJob job) {
  const auto held = std::make_shared<const MoveJob>(std::move(job));
  catalog_.jobs[held->id] = held;
  save(row_of(*held));

  const QueuePtr before = catalog_.queue(held->queue);
  const bool running = held->state == MoveJob::State::Running;
  if (!before || !(running || (before->move && before->move->id == held->id))) return;
  Queue after = *before;
  after.move = running ? held : nullptr;
  replace_queue(std::move(after));
}

void Editor::remove_exchange(Vhost& vhost, const std::string& name) { remove_exchanges(vhost, {name}); }

void Editor::remove_queue(QueueId id) {
  const QueuePtr queue = catalog_.queues.at(id);
  Vhost& vhost = catalog_.vhosts.at(queue->vhost);
  if (queue->delays_for.empty()) {
    Names unused;
    unlink_all(vhost, Resource::Queue, queue->name, unused);
    remove_exchanges(vhost, std::move(unused));
    vhost.queues.erase(queue->name);
    ++changes_.queue_churn[queue->placement.master].deleted;
    notify([&] { return notice::of_object("queue.deleted", queue->vhost, queue->name); });
  }

  rerouted_.add(queue->delays_for.empty() ? queue->name : queue->delays_for);
  catalog_.queues.erase(id);
  catalog_.loads.remove(queue->placement);
  if (const auto& owner = queue->owner) catalog_.owned.erase(ownership(*owner, id));
  changes_.deleted_queues.push_back(id);
  erase(row_of(*queue));
  erase(row_of(id, queue->placement));
  if (!queue->move) return;

  MoveJob job = *queue->move;
  job.state = MoveJob::State::Failed;
  job.reason = "the queue was deleted";
  job.updated_at = context_.time;
  put_job(std::move(job));
}

// A list and not recursion, because a client decides how long a chain of auto-delete exchanges is.
void Editor::remove_exchanges(Vhost& vhost, Names names) {
  while (!names.empty()) {
    const std::string name = std::move(names.back());
    names.pop_back();
    const auto found = vhost.exchanges.find(name);
    if (found == vhost.exchanges.end()) continue;

    unlink_all(vhost, Resource::Exchange, name, names);
    if (found->second.delay_queue) remove_queue(found->second.delay_queue);
    erase(row_of(vhost, found->second));
    vhost.exchanges.erase(name);
    notify([&] { return notice::of_object("exchange.deleted", vhost.name, name); });
    rerouted_.add(name);
  }
}

}  // namespace warren::server
