// Placements and members, and the history that they leave.
#include <fmt/core.h>

#include <algorithm>

#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/audit.hpp"
#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/checks.hpp"
#include "server/catalog/level_1.hpp"

namespace warren::server {
namespace {

using cluster::PlacementCause;

struct PlacementEventText {
  PlacementCause cause;
  EventKind kind;
  std::string_view action;
  std::string_view text;  // {0} is the queue, {1} the subject, {2} the master before and {3} the master after.
};

// The other causes are bookkeeping, and leave no event.
constexpr PlacementEventText placement_event_texts[] = {
    {PlacementCause::MirrorSynced, EventKind::InSync, "mirror_synced", "{1} is in sync for {0}"},
    {PlacementCause::MirrorDropped, EventKind::InSync, "mirror_dropped", "{1} left the in-sync set of {0}"},
    {PlacementCause::ReplicaLost, EventKind::InSync, "replica_lost", "{1} lost its copy of {0}"},
    {PlacementCause::MirrorsChanged, EventKind::InSync, "mirrors_changed", "the mirrors of {0} changed"},
    {PlacementCause::HandedOver, EventKind::Promotion, "handed_over", "{2} handed {0} over to {3}"},
    {PlacementCause::MasterStopped, EventKind::Promotion, "master_stopped", "{2} stopped leading {0}"},
    {PlacementCause::Promoted, EventKind::Promotion, "promoted", "{3} became the master of {0}"},
    {PlacementCause::PromotedWithLoss, EventKind::Promotion, "promoted_with_loss",
     "{3} became the master of {0} without being in sync, so messages may be lost"},
    {PlacementCause::MoveRequested, EventKind::Operation, "move_requested", "{0} is to move from {2} to {1}"},
    {PlacementCause::MoveCancelled, EventKind::Operation, "move_cancelled", "{0} stays on {3}"},
    {PlacementCause::SyncRequested, EventKind::Operation, "sync_requested", "the mirrors of {0} are to be filled"},
};

std::string with_reason(const std::string& text, const std::string& reason) {
  return reason.empty() ? text : text + ": " + reason;
}

void record_placement_event(Editor& editor, const Queue& before, const cluster::PlacementChange& change,
                            const std::string& author) {
  const auto* entry = std::ranges::find(placement_event_texts, change.cause, &PlacementEventText::cause);
  if (entry == std::end(placement_event_texts)) return;

  const Catalog& catalog = editor.catalog();
  const std::string master = catalog.node_name(change.next.master);
  const std::string subject = change.subject ? catalog.node_name(change.subject) : master;
  const std::string text = fmt::format(fmt::runtime(entry->text), describe(Resource::Queue, before.vhost, before.name),
                                       subject, catalog.node_name(before.placement.master), master);
  editor.record_one_of_many({.kind = entry->kind,
                             .action = std::string(entry->action),
                             .node = entry->kind == EventKind::Promotion ? master : subject,
                             .vhost = before.vhost,
                             .name = before.name,
                             .author = author,
                             .text = with_reason(text, change.reason)},
                            before.id);
}

void record_member_event(Editor& editor, const cluster::Member& member, std::string action, std::string_view text) {
  editor.record({.kind = EventKind::Membership,
                 .action = std::move(action),
                 .node = member.name,
                 .text = fmt::format("{} {}", member.name, text)});
}

void record_departure(Editor& editor, const cluster::Member& member) {
  const Catalog& catalog = editor.catalog();
  if (std::ranges::count(catalog.displaced, member.id, &cluster::Member::id) == 0) {
    return record_member_event(editor, member, "left", "left the cluster");
  }
  record_member_event(
      editor, member, "left",
      fmt::format("left the cluster, and its data directory is now known as {0}. Queues whose last complete copy is "
                  "there wait until that directory starts again, or until {0} is removed",
                  catalog.node_name(member.id)));
}

void record_member_changes(Editor& editor, const cluster::Member* before, const cluster::Member& after) {
  if (!before) return record_member_event(editor, after, "joined", "joined the cluster");
  if (before->boot && after.boot != before->boot) record_member_event(editor, after, "restarted", "restarted");
  if (after.voter && !before->voter) record_member_event(editor, after, "voting", "has caught up and now votes");
  if (before->boot && after.zone != before->zone) {
    record_member_event(editor, after, "zone_changed",
                        after.zone.empty() ? "is no longer in a zone" : "is now in zone " + after.zone);
  }
  if (after.draining && !before->draining) record_member_event(editor, after, "draining", "is being drained");
  if (!after.draining && before->draining) record_member_event(editor, after, "resumed", "takes masters again");
}

void record_unasked_deletion(Editor& editor, const Queue& queue, const std::string& reason) {
  std::string text = describe(Resource::Queue, queue.vhost, queue.name) + " was deleted";
  // Only the queue's master could have counted them. Every node must write the same text, so level 1 keeps its own.
  if (editor.catalog().level >= feature::audit_trail) text += ", with an unknown number of messages";
  editor.record_one_of_many({.kind = EventKind::Operation,
                             .action = "queue_deleted",
                             .node = editor.catalog().node_name(queue.placement.master),
                             .vhost = queue.vhost,
                             .name = queue.name,
                             .text = with_reason(text, reason)});
}

void remove_transient_exchanges(Editor& editor) {
  for (auto& [vhost_name, vhost] : editor.catalog().vhosts) {
    std::vector<std::string> transient;
    for (const auto& [name, exchange] : vhost.exchanges) {
      if (!exchange.durable) transient.push_back(name);
    }
    for (const std::string& name : transient) editor.remove_exchange(vhost, name);
  }
}

}  // namespace

Result<Outcome> apply(Editor& editor, const ChangePlacements& command) {
  Outcome outcome;
  for (const cluster::PlacementChange& change : command.changes) {
    const QueuePtr before = editor.catalog().queue(change.queue);
    const bool accepted = before && change.next.version == before->placement.version.next();
    outcome.accepted.push_back(accepted ? 1 : 0);
    if (!accepted) continue;

    Queue after = *before;
    after.placement = change.next;
    editor.replace_queue(std::move(after));
    record_placement_event(editor, *before, change, command.author);
  }
  return outcome;
}

Result<Outcome> apply(Editor& editor, const DeleteQueues& command) {
  Outcome outcome;
  for (const DeleteQueue& deletion : command.queues) {
    const QueuePtr queue = editor.catalog().queue(deletion.queue);
    const bool accepted = queue && apply(editor, deletion);
    outcome.accepted.push_back(accepted ? 1 : 0);
    if (accepted) record_unasked_deletion(editor, *queue, command.reason);
  }
  return outcome;
}

Result<Outcome> apply(Editor& editor, const RecordEvent& command) {
  if (static_cast<std::size_t>(command.kind) >= event_kinds.size()) {
    return Error{ErrorCode::Invalid, "this release does not know that kind of event"};
  }
  editor.record({.kind = command.kind,
                 .action = command.action,
                 .node = command.node ? editor.catalog().node_name(command.node) : "",
                 .author = command.author,
                 .text = command.text});
  return Outcome{};
}

Result<Outcome> apply(Editor& editor, const MakeShards& /*command*/) {
  make_all_shards(editor);
  return Outcome{};
}

Result<Outcome> apply(Editor& editor, const PlaceBridges& command) {
  Catalog& catalog = editor.catalog();
  for (const PlaceBridges::Change& change : command.changes) {
    const auto found = catalog.bridges.find(change.bridge);
    const BridgePlacement before = found == catalog.bridges.end() ? BridgePlacement{} : found->second;
    if (before.epoch != change.if_epoch) continue;
    if (change.node) {
      catalog.last_bridge_epoch = catalog.last_bridge_epoch.next();
      const BridgePlacement after{change.node, change.boot, catalog.last_bridge_epoch, before.node};
      catalog.bridges.put(change.bridge, after);
      editor.save(row_of(change.bridge, after));
    } else if (before.node) {
      catalog.bridges.erase(change.bridge);
      editor.erase(row_of(change.bridge, before));
    }
  }
  editor.save(counter_row("last_bridge_epoch", catalog.last_bridge_epoch.value()));
  return Outcome{};
}

DeletionStep queues_gone_with(const Catalog& catalog, NodeId node, std::size_t step_size) {
  DeletionStep step(catalog, step_size);
  for (const auto& [id, queue] : catalog.queues) {
    const bool only_there = queue->placement.master == node && queue->placement.mirrors.empty();
    if (queue->owner ? queue->owner->node == node : !queue->durable && only_there) step.add(*queue);
    if (step.full()) break;
  }
  return step;
}

void remove_gone_queues(Editor& editor, const std::vector<QueueId>& gone) {
  for (const QueueId id : gone) {
    const QueuePtr queue = editor.catalog().queue(id);
    editor.remove_queue(id);
    if (editor.catalog().level < feature::audit_trail || is_temporary(*queue)) continue;
    record_unasked_deletion(editor, *queue, "it was not durable, and its only node restarted or left");
  }
}

void change_members(Editor& editor, std::vector<cluster::Member> members) {
  Catalog& catalog = editor.catalog();
  const std::vector<cluster::Member> earlier = catalog.members;
  catalog.set_members(std::move(members));
  editor.changes().members = true;

  for (const cluster::Member& before : earlier) {
    const cluster::Member* after = catalog.member(before.id);
    if (!after) record_departure(editor, before);
    if (after && (!before.boot || after->boot == before.boot)) continue;
    // The supervisor finds the further queues of a node that has left abandoned, and deletes them in steps.
    const bool in_steps = !after && catalog.level >= feature::stepwise_deletions;
    remove_gone_queues(
        editor, queues_gone_with(catalog, before.id, in_steps ? editor.context().most_unlinked : SIZE_MAX).queues());
    drop_uncommitted_imports(editor, before.id);
    // RabbitMQ forgets transient exchanges when its last node stops. Only a cluster of one can tell such a stop from a
    // rolling restart.
    if (after && catalog.members.size() == 1) remove_transient_exchanges(editor);
  }
  for (const cluster::Member& after : catalog.members) {
    const auto before = std::ranges::find(earlier, after.id, &cluster::Member::id);
    record_member_changes(editor, before == earlier.end() ? nullptr : &*before, after);
  }
  if (catalog.level < feature::decided_commands) level1::on_members_changed(editor);
}

}  // namespace warren::server
