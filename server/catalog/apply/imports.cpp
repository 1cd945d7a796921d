// Imports that are too large for one command.
#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "server/catalog/administrators.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/unfinished.hpp"
#include "server/catalog/checks.hpp"
#include "server/routing/arguments.hpp"

namespace warren::server {
namespace {

void drop_import(Editor& editor, ImportId id) {
  const auto dropped = editor.catalog().imports.extract(id);
  if (!dropped) return;
  for (const auto& [position, part] : dropped.mapped().parts) editor.erase(import_row(id, position, {}, nullptr));
  editor.erase(import_row(id, import_commit_position, {}, nullptr));
}

// The whole import passed a dry run before it was staged. This finds conflicts with what clients have declared since.
Result<> check_redeclarations(const Catalog& catalog, const Batch& part) {
  for (const Step& step : part.steps) {
    const auto* queue = std::get_if<DeclareQueue>(&step.command);
    const auto* exchange = std::get_if<DeclareExchange>(&step.command);
    Precheck checked = std::optional<Outcome>();
    if (queue && catalog.queue(queue->vhost, queue->name)) checked = precheck(catalog, *queue);
    if (exchange && catalog.exchange(exchange->vhost, exchange->name)) checked = precheck(catalog, *exchange);
    if (!checked) return Error{checked.error().code, step.label + ": " + checked.error().message};
  }
  return {};
}

Result<> check_complete(const Catalog& catalog, const DecideImport& command) {
  const auto found = catalog.imports.find(command.import);
  if (found == catalog.imports.end() || found->second.parts.size() != command.parts) {
    return Error{ErrorCode::Unavailable, "a part of the import was lost on its way, so nothing was changed"};
  }
  for (const auto& [position, part] : found->second.parts) WARREN_TRY(check_redeclarations(catalog, *part));
  return {};
}

// The first of `rest` may demote the last administrator only if a later step of the import names another.
Result<> check_import_keeps_administrator(const Catalog& catalog, std::span<const Step> rest,
                                          const StagedImport& import) {
  if (import.note.reason == start_up_import_reason || check_keeps_administrator(catalog, rest.front().command))
    return {};
  std::vector<Step> steps(rest.begin(), rest.end());
  for (const auto& [position, part] : import.parts) steps.insert(steps.end(), part->steps.begin(), part->steps.end());
  return check_keeps_administrator(catalog, steps);
}

// The leader proposes the parts, but a queue belongs on the node that was asked, as it does in a small import.
Result<Outcome> apply_step(Editor& editor, const Step& step, const StagedImport& import) {
  const auto* declare = std::get_if<DeclareQueue>(&step.command);
  if (!declare || std::ranges::count(editor.context().proposer.available, import.node) == 0)
    return apply_command(editor, step.command);
  DeclareQueue located = *declare;
  located.node = import.node;
  return apply_command(editor, located);
}

// The first part, or as many of its steps as the leader has decided.
std::shared_ptr<const Batch> take_steps(Editor& editor, ImportId id, StagedImport& import) {
  auto& [position, part] = *import.parts.begin();
  std::shared_ptr<const Batch> whole = part;
  const std::size_t most = editor.context().decisions.step_size;
  if (most == 0 || most >= whole->steps.size()) {
    editor.erase(import_row(id, position, {}, nullptr));
    import.parts.erase(import.parts.begin());
    return whole;
  }
  const auto end = whole->steps.begin() + static_cast<std::ptrdiff_t>(most);
  part = std::make_shared<const Batch>(Batch{{end, whole->steps.end()}});
  editor.save(import_row(id, position, import.node, part.get()));
  return std::make_shared<const Batch>(Batch{{whole->steps.begin(), end}});
}

auto properties_of(const DeclareQueue& queue) {
  return std::tuple(queue.durable, queue.auto_delete, queue.exclusive, canonical_form(queue.arguments));
}
auto properties_of(const DeclareExchange& exchange) {
  return std::tuple(exchange.type, exchange.durable, exchange.auto_delete, exchange.internal,
                    canonical_form(exchange.arguments));
}

template <class Declare>
Result<> check_not_imported_differently(const Catalog& catalog, Resource type, const Declare& command) {
  const auto differs = [&](const Step& step) {
    const auto* other = std::get_if<Declare>(&step.command);
    return other && other->name == command.name && other->vhost == command.vhost &&
           properties_of(*other) != properties_of(command);
  };
  for (const auto& [id, import] : catalog.imports) {
    for (const auto& [position, part] : import.parts) {
      if (!import.committed || std::ranges::none_of(part->steps, differs)) continue;
      return Error{ErrorCode::PreconditionFailed, fmt::format("an import that is under way declares {} differently",
                                                              describe(type, command.vhost, command.name))};
    }
  }
  return {};
}

}  // namespace

Result<Outcome> apply(Editor& editor, const StageImport& command) {
  StagedImport& import = editor.catalog().imports[command.import];
  import.node = editor.context().proposer.node;
  import.parts[command.position] = std::make_shared<const Batch>(command.part);
  editor.save(import_row(command.import, command.position, import.node, &command.part));
  return Outcome{};
}

Result<Outcome> apply(Editor& editor, const DecideImport& command) {
  if (const Result<> complete = check_complete(editor.catalog(), command); !complete) {
    drop_import(editor, command.import);
    return complete.error();
  }
  StagedImport& import = editor.catalog().imports.at(command.import);
  import.committed = editor.changes().unfinished = true;
  import.note = editor.note();
  editor.save(import_commit_row(command.import, import));
  return Outcome{};
}

// A step can still fail, as when a client has deleted the queue that it binds. It is skipped, which gives the same
// result as if the import had come before the client's change.
Result<Outcome> apply(Editor& editor, const ContinueImport& /*command*/) {
  auto& imports = editor.catalog().imports;
  const auto found = std::ranges::find_if(imports, [](const auto& entry) { return entry.second.committed; });
  if (found == imports.end()) return Outcome{};
  StagedImport& import = found->second;
  editor.changes().unfinished = true;
  if (const auto sweep = sweep_due_before(editor.catalog(), *import.parts.begin()->second))
    return apply(editor, *sweep);

  const auto part = take_steps(editor, found->first, import);
  editor.act_for(import.note);
  for (std::span<const Step> rest = part->steps; !rest.empty(); rest = rest.subspan(1)) {
    const Step& step = rest.front();
    const Result<> allowed = check_import_keeps_administrator(editor.catalog(), rest, import);
    const Result<Outcome> result = allowed ? apply_step(editor, step, import) : allowed.error();
    if (result) continue;
    editor.record_one_of_many({.kind = EventKind::Operation,
                               .action = std::string(import_step_skipped),
                               .text = fmt::format("an import skipped {}: {}", step.label, result.error().message)});
  }
  if (import.parts.empty()) drop_import(editor, found->first);
  return Outcome{};
}

void drop_uncommitted_imports(Editor& editor, NodeId node) {
  std::vector<ImportId> orphans;
  for (const auto& [id, import] : editor.catalog().imports) {
    if (import.node == node && !import.committed) orphans.push_back(id);
  }
  for (const ImportId id : orphans) drop_import(editor, id);
}

Result<> check_against_imports(const Catalog& catalog, const Command& command) {
  if (const auto* queue = std::get_if<DeclareQueue>(&command))
    return check_not_imported_differently(catalog, Resource::Queue, *queue);
  if (const auto* exchange = std::get_if<DeclareExchange>(&command))
    return check_not_imported_differently(catalog, Resource::Exchange, *exchange);
  return {};
}

}  // namespace warren::server
