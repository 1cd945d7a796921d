#include "server/operations/supervisor.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/deletion_step.hpp"
#include "server/catalog/last_copies.hpp"
#include "server/catalog/placed.hpp"

namespace warren::server {
namespace {

// Bounds the size of a command, and how long the catalog's writer is held back.
constexpr std::size_t queues_per_pass = 500;

// Planning pauses at this many unanswered proposals, so that they cannot crowd out the clients' commands.
constexpr std::size_t most_proposed = 4 * queues_per_pass;

constexpr Duration proposal_retry_delay = 50ms;

// Older displaced members are removed unless they hold a queue's last copy, so that a node which always starts empty
// does not pile them up.
constexpr std::size_t displaced_members_kept = 8;

// The view lags the catalog by a moment, during which a new voter would seem to be unavailable.
bool knows_every_voter(const cluster::ClusterView& view, const Catalog& catalog) {
  return std::ranges::all_of(catalog.members, [&](const cluster::Member& member) {
    const cluster::MemberView* seen = view.find(member.id);
    return !member.voter || (seen && seen->voter);
  });
}

}  // namespace

Supervisor::Supervisor(Executor& executor, Metadata& metadata, cluster::Consensus& consensus,
                       cluster::AbsenceTimeouts timeouts)
    : executor_(executor),
      metadata_(metadata),
      consensus_(consensus),
      timeouts_(timeouts),
      review_(executor, [this] { review(); }),
      absence_timer_(executor),
      retry_timer_(executor),
      wake_(lifetime_.guard([this] { review_.request(); })) {
  auto changed = lifetime_.guard([this](const Changes& changes) { on_catalog_changed(changes); });
  metadata.subscribe([&executor, changed, leads = leads_](const Changes& changes) {
    if (!*leads) return;  // It looks at everything when it takes over.
    if (!changes.everything && !changes.members && !changes.unfinished && changes.queues.empty()) return;
    executor.post([tell = changed, changes]() mutable { tell(changes); });
  });
}

void Supervisor::on_view_changed() { executor_.post(wake_); }

void Supervisor::on_catalog_changed(const Changes& changes) {
  review_all_ = review_all_ || changes.everything;
  if (!review_all_) to_review_.insert(changes.queues.begin(), changes.queues.end());
  review_.request();
}

void Supervisor::review() {
  const cluster::ClusterViewPtr view = consensus_.view();
  if (view->leader != view->self || view->service == cluster::Service::Starting) return stand_down();
  *leads_ = true;  // Before the catalog is read, so that no change is missed.

  PlanningPass pass;
  {
    const CatalogGuard catalog = metadata_.read();
    if (!knows_every_voter(*view, *catalog)) return;
    const cluster::Roster roster = take_roster(*catalog, *view);
    if (std::exchange(review_all_, false)) sweep_from_ = QueueId();
    continue_changes(*catalog);
    forget_applied(*catalog);
    if (proposed_.size() >= most_proposed) return;
    sweep(*catalog);
    pass = plan_pass(*catalog, roster);
  }

  const auto ids_of = [](const auto& items) {
    std::vector<QueueId> ids;
    ids.reserve(items.size());
    for (const auto& item : items) ids.push_back(item.queue);
    return ids;
  };
  if (auto ids = ids_of(pass.changes.changes); !ids.empty()) propose(std::move(pass.changes), std::move(ids));
  for (auto& [reason, deletion] : pass.deletions) {
    deletion.reason = reason;
    propose(deletion, ids_of(deletion.queues));
  }
  if (sweep_from_ || !to_review_.empty()) executor_.post(wake_);
}

void Supervisor::stand_down() {
  *leads_ = false;
  review_all_ = true;
  to_review_.clear();
  sweep_from_.reset();
  proposed_.clear();
  last_roster_.clear();
  absent_since_.clear();
  next_moment_.reset();
}

cluster::Roster Supervisor::take_roster(const Catalog& catalog, const cluster::ClusterView& view) {
  cluster::Roster roster(catalog.holders(), view);
  if (roster.all() != last_roster_) {
    last_roster_ = roster.all();
    review_all_ = true;
    on_roster_changed(catalog);
  }
  time_absences(roster);
  return roster;
}

// Neither request needs a retry. Only a change of leader or of members makes one fail, and that calls this again.
void Supervisor::on_roster_changed(const Catalog& catalog) {
  if (catalog.level >= feature::decided_commands && lacks_shards(catalog))
    metadata_.submit(MakeShards{}, executor_, [](const Result<Outcome>&) {});

  if (catalog.displaced.size() <= displaced_members_kept) return;
  for (const cluster::Member& member :
       std::span(catalog.displaced).first(catalog.displaced.size() - displaced_members_kept)) {
    if (check_no_last_copies(catalog, {member.id}))
      consensus_.remove_member(member.id, cluster::OnLoss::Refuse, [](const Result<>&) {});
  }
}

// One step at a time, so that clients' commands get their turn in between.
void Supervisor::continue_changes(const Catalog& catalog) {
  std::optional<Command> step = catalog.next_step();
  if (!step || std::exchange(continuing_, true)) return;
  metadata_.submit_step(*std::move(step), executor_, lifetime_.guard([this](const Result<Outcome>& outcome) {
    continuing_ = false;
    outcome ? review_.request() : retry_timer_.start(proposal_retry_delay, wake_);
  }));
}

void Supervisor::time_absences(cluster::Roster& roster) {
  const TimePoint now = executor_.now();
  // A leader that was frozen or cut off could not see the other nodes, so that time must not count as their absence.
  if (!consensus_.serving(now)) absent_since_.clear();
  std::erase_if(absent_since_,
                [&](const auto& entry) { return !roster.find(entry.first) || roster.usable(entry.first); });

  std::optional<TimePoint> next;
  for (cluster::Candidate& node : roster.all()) {
    if (node.usable()) continue;
    const TimePoint since = absent_since_.try_emplace(node.id, now).first->second;
    node.absent_for = now - since;
    for (const Duration moment : timeouts_.moments()) {
      if (moment > node.absent_for) next = std::min(since + moment, next.value_or(TimePoint::max()));
    }
  }
  if (next_moment_ && *next_moment_ <= now) review_all_ = true;
  next_moment_ = next;
  if (next) absence_timer_.start_at(*next, wake_);
}

void Supervisor::forget_applied(const Catalog& catalog) {
  std::erase_if(proposed_, [&](const auto& entry) {
    const QueuePtr queue = catalog.queue(entry.first);
    return !queue || queue->placement.version != entry.second.queue->placement.version;
  });
}

// Adds one pass's worth at a time, since the catalog's writer waits meanwhile.
void Supervisor::sweep(const Catalog& catalog) {
  if (!sweep_from_) return;
  auto next = catalog.queues.lower_bound(*sweep_from_);
  for (std::size_t added = 0; added < queues_per_pass && next != catalog.queues.end(); ++added, ++next)
    to_review_.insert(next->first);
  sweep_from_ = next == catalog.queues.end() ? std::nullopt : std::optional(next->first);
}

Supervisor::PlanningPass Supervisor::plan_pass(const Catalog& catalog, const cluster::Roster& roster) {
  // Count proposed placements as if they were applied, so that a dead node's masters spread over all the survivors.
  cluster::NodeLoads loads = catalog.loads;
  const auto count_as_done = [&](const Proposal& proposal) {
    loads.remove(proposal.queue->placement);
    loads.add(proposal.next);
  };
  for (const auto& [id, proposal] : proposed_) count_as_done(proposal);

  PlanningPass pass;
  DeletionStep deletions(catalog, Metadata::usual_step_size);
  for (std::size_t seen = 0; seen < queues_per_pass && !deletions.full() && !to_review_.empty(); ++seen) {
    const QueuePtr queue = catalog.queue(to_review_.extract(to_review_.begin()).value());
    if (!queue || proposed_.contains(queue->id)) continue;
    cluster::Plan plan = cluster::plan(placed(*queue), roster, loads, timeouts_);
    if (auto* change = std::get_if<cluster::PlacementChange>(&plan)) {
      count_as_done(proposed_[queue->id] = {queue, change->next});
      pass.changes.changes.push_back(std::move(*change));
    } else if (const auto* abandoned = std::get_if<cluster::Abandoned>(&plan)) {
      proposed_[queue->id] = {queue, queue->placement};
      deletions.add(*queue);
      pass.deletions[abandoned->reason].queues.push_back({queue->id, queue->placement.version});
    }
  }
  return pass;
}

void Supervisor::propose(Command command, std::vector<QueueId> queues) {
  auto answered = [this, queues = std::move(queues)](const Result<Outcome>& outcome) {
    // A placement that changed comes up for review by itself. The refused ones did not change, so queue them again
    // here.
    for (std::size_t i = 0; i < queues.size(); ++i) {
      if (outcome && outcome->accepted[i]) continue;
      proposed_.erase(queues[i]);
      to_review_.insert(queues[i]);
      if (!retry_timer_.pending()) retry_timer_.start(proposal_retry_delay, wake_);
    }
    if (outcome && !retry_timer_.pending()) review_.request();
  };
  metadata_.submit(std::move(command), {}, executor_, lifetime_.guard(std::move(answered)));
}

}  // namespace warren::server
