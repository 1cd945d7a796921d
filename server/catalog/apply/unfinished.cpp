#include "server/catalog/apply/unfinished.hpp"

#include "server/catalog/apply/apply.hpp"

namespace warren::server {
namespace {

using Stage = UnfinishedChange::Stage;

PolicyStep step_through(const auto& objects, const std::string& first, std::size_t most) {
  PolicyStep step;
  auto at = objects.lower_bound(first);
  for (; at != objects.end() && step.names.size() < most; ++at) step.names.push_back(at->first);
  if (at != objects.end()) step.next = at->first;
  return step;
}

void store_unfinished(Editor& editor, const std::string& vhost, UnfinishedChange change) {
  editor.save(row_of(vhost, change));
  editor.catalog().unfinished[vhost] = std::move(change);
  editor.changes().unfinished = true;
}

void continue_policies(Editor& editor, Vhost& vhost, const UnfinishedChange& change, std::size_t most) {
  const PolicyStep step = next_step(vhost, change, most);
  for (const std::string& name : step.names) {
    change.stage == Stage::QueuePolicies ? reassign_queue(editor, vhost, name) : reassign_exchange(editor, vhost, name);
  }
  if (step.next) return store_unfinished(editor, vhost.name, {change.stage, *step.next});
  if (change.stage == Stage::ExchangePolicies) return store_unfinished(editor, vhost.name, {Stage::QueuePolicies});
  forget_unfinished(editor, vhost.name);
}

// Bindings go first, so that no one queue or exchange takes a great many with it.
void continue_deletion(Editor& editor, Vhost& vhost, std::size_t most) {
  std::size_t left = most;
  for (; left > 0 && vhost.bindings.size() > 0; --left) {
    if (editor.sweep(vhost, 1) == 0) editor.remove_binding(vhost, *vhost.bindings.all(1).front());
  }
  for (; left > 0 && !vhost.queues.empty(); --left) editor.remove_queue(vhost.queues.begin()->second->id);

  // The standard exchanges stay to the end, since every vhost is taken to have them.
  std::vector<std::string> exchanges;
  for (auto at = vhost.exchanges.begin(); at != vhost.exchanges.end() && exchanges.size() < left; ++at) {
    if (!at->first.empty() && !at->first.starts_with("amq.")) exchanges.push_back(at->first);
  }
  for (const std::string& name : exchanges) editor.remove_exchange(vhost, name);
  left -= exchanges.size();
  if (revoke_some_permissions(editor, vhost, left) < left) remove_vhost(editor, vhost);
}

}  // namespace

void leave_unfinished(Editor& editor, const std::string& vhost, Stage stage) {
  if (!editor.catalog().is_being_deleted(vhost)) store_unfinished(editor, vhost, {stage});
}

void forget_unfinished(Editor& editor, const std::string& vhost) {
  if (editor.catalog().unfinished.erase(vhost) > 0) editor.erase(row_of(vhost, UnfinishedChange{}));
}

PolicyStep next_step(const Vhost& vhost, const UnfinishedChange& change, std::size_t most) {
  return change.stage == Stage::QueuePolicies ? step_through(vhost.queues, change.next, most)
                                              : step_through(vhost.exchanges, change.next, most);
}

Result<Outcome> apply(Editor& editor, const ContinueChange& /*command*/) {
  if (editor.catalog().unfinished.empty() || editor.catalog().next_import_part()) return Outcome{};
  const auto [name, change] = *editor.catalog().unfinished.begin();
  const std::size_t most = editor.context().decisions.step_size;
  if (change.stage == Stage::Deletion) {
    continue_deletion(editor, *editor.vhost(name), most);
  } else {
    continue_policies(editor, *editor.vhost(name), change, most);
  }
  editor.changes().unfinished = true;
  return Outcome{};
}

Result<Outcome> apply(Editor& editor, const SweepBindings& command) {
  const std::set<std::string>& vhosts = editor.catalog().vhosts_to_sweep;
  const std::size_t most = editor.context().most_unlinked;
  if (!command.of) {
    if (!vhosts.empty()) editor.sweep(*editor.vhost(*vhosts.begin()), most);
  } else if (Vhost* vhost = editor.vhost(command.of->vhost)) {
    editor.sweep_name(*vhost, command.of->type, command.of->name, most);
  }
  return Outcome{};
}

std::optional<SweepBindings> sweep_due_before(const Catalog& catalog, const Command& command) {
  if (catalog.vhosts_to_sweep.empty()) return std::nullopt;
  if (const auto* batch = std::get_if<Batch>(&command)) return sweep_due_before(catalog, *batch);
  std::optional<SweepBindings::End> end;
  if (const auto* queue = std::get_if<DeclareQueue>(&command)) end = {queue->vhost, Resource::Queue, queue->name};
  if (const auto* exchange = std::get_if<DeclareExchange>(&command))
    end = {exchange->vhost, Resource::Exchange, exchange->name};
  if (!end || !catalog.has_leftovers(end->vhost, end->type, end->name)) return std::nullopt;
  return SweepBindings{std::move(end)};
}

std::optional<SweepBindings> sweep_due_before(const Catalog& catalog, const Batch& batch) {
  for (const Step& step : batch.steps) {
    if (auto sweep = sweep_due_before(catalog, step.command)) return sweep;
  }
  return std::nullopt;
}

void finish_changes(Catalog& copy) {
  while (!copy.unfinished.empty() || !copy.vhosts_to_sweep.empty()) {
    const Command step = copy.unfinished.empty() ? SweepBindings{} : *copy.next_step();
    Changes ignored;
    const CommandContext context{.decisions = decide(copy, step, UINT32_MAX)};
    Editor editor(copy, nullptr, ignored, context);
    WARREN_CHECK(apply_command(editor, step), "a step of an unfinished change never fails");
  }
}

void anticipate_settings(Editor& editor) {
  Catalog& catalog = editor.catalog();
  if (catalog.unfinished.empty()) return;
  Catalog finished = scratch_copy(catalog);
  finish_changes(finished);
  for (const auto& [id, after] : finished.queues) {
    const QueuePtr before = catalog.queue(id);
    if (!before || before->settings == after->settings) continue;
    Queue anticipated = *before;
    anticipated.settings = after->settings;
    editor.replace_queue(std::move(anticipated));
  }
  for (const auto& [vhost, change] : catalog.unfinished) {
    if (change.stage != Stage::ExchangePolicies || !finished.vhost(vhost)) continue;
    for (const auto& [name, after] : finished.vhosts.at(vhost).exchanges) {
      if (catalog.exchange(vhost, name)) editor.vhost(vhost)->exchanges.edit(name).alternate = after.alternate;
    }
  }
}

}  // namespace warren::server
