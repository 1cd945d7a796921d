#include "server/catalog/metadata.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <mutex>
#include <variant>

#include "base/check.hpp"
#include "base/log.hpp"
#include "base/random.hpp"
#include "base/wire.hpp"
#include "cluster/placement/initial_placement.hpp"
#include "server/catalog/administrators.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/audit.hpp"
#include "server/catalog/apply/unfinished.hpp"
#include "server/catalog/deletion_pacer.hpp"
#include "server/catalog/last_copies.hpp"
#include "server/catalog/level_1.hpp"
#include "server/catalog/tables/rows.hpp"

namespace warren::server {
namespace {

// A command as the Raft log holds it.
struct LoggedCommand {
  Proposer proposer;
  Command command;
  Decisions decisions;
  AuditNote note;
  Precondition precondition;

  void fields(auto& visit) {
    visit(proposer, command);
    visit.added(level_2, "decisions", decisions);
    visit.added(level_2, "note", note);
    visit.added(level_2, "precondition", precondition);
  }
};

using CommandResult = std::variant<Outcome, Error>;

Result<Outcome> read_result(const Result<std::string>& answer) {
  WARREN_TRY(answer);
  auto decoded = wire::decode<CommandResult>(*answer);
  if (!decoded) return Error{ErrorCode::Unavailable, "the outcome of the change is not known"};
  return std::visit([](auto& side) { return Result<Outcome>(std::move(side)); }, *decoded);
}

bool affects_routing(const Command& command) {
  return !is_one_of<ChangePlacements, RecordEvent, RecordPurge, RecordForgetting, UpdateMove, StageImport,
                    PlaceBridges>(command);
}

bool changes_topology_alone(const Command& command) {
  return is_one_of<DeclareExchange, DeleteExchange, DeclareQueue, DeleteQueue, DeleteQueues, DeleteOwnedQueues, Bind,
                   Unbind, SetQueueExpiry, SweepBindings>(command);
}

bool may_delete_many(const Command& command) {
  return is_one_of<DeleteQueue, DeleteQueues, DeleteOwnedQueues, DeleteExchange, Batch>(command);
}

// After a forced promotion, the in-sync set cannot stop an old master that was cut off from confirming. So the answer
// waits until that master has lost its lease.
cluster::AnswerWhen answer_time(const Command& command) {
  const auto* placements = std::get_if<ChangePlacements>(&command);
  const bool forced = placements && std::ranges::count(placements->changes, cluster::PlacementCause::PromotedWithLoss,
                                                       &cluster::PlacementChange::cause) > 0;
  const bool seen_by_clients = affects_routing(command) && !is_one_of<SweepBindings>(command);
  return forced || seen_by_clients ? cluster::AnswerWhen::AppliedEverywhere : cluster::AnswerWhen::AppliedHere;
}

bool may_change_patterns(const Command& command) {
  return is_one_of<PutPolicy, DeletePolicy, PutPermission, DeletePermission, PutTopicPermission, DeleteTopicPermission,
                   DeleteUser, DeleteVhost, Batch, ContinueImport, ContinueChange>(command);
}

// An exclusive queue's declare is never held back here, or the close of its connection could overtake it. Its channel
// waits instead.
std::optional<SweepBindings> sweep_awaited_by(const Metadata& metadata, const Command& command) {
  const auto* queue = std::get_if<DeclareQueue>(&command);
  const bool may_wait = queue ? !queue->exclusive : is_one_of<DeclareExchange, Batch>(command);
  return may_wait ? sweep_due_before(*metadata.read(), command) : std::nullopt;
}

DeletionStep first_owned_queues(const Catalog& catalog, const ConnectionRef& owner, std::size_t step_size) {
  DeletionStep step(catalog, step_size);
  for (const QueueId id : catalog.owned_by(owner, step_size)) {
    if (!step.full()) step.add(*catalog.queue(id));
  }
  return step;
}

template <class Id>
void make_distinct(std::vector<Id>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

struct Metadata::Private {
  explicit Private(std::size_t step_size) : deletions(step_size) {}

  std::atomic<cluster::Consensus*> consensus = nullptr;
  std::atomic<std::uint64_t> next_seed = 0;

  DeletionPacer deletions;
  PatternCheck check_patterns;
  std::function<bool(const Catalog&)> notices_wanted = [](const Catalog&) { return false; };

  std::mutex subscribers_mutex;
  std::vector<std::function<void(const Changes&)>> subscribers;

  // What find_unusable_pattern() last said. Unset after a change that may matter. Of the consensus thread.
  std::optional<std::string> unusable_pattern;

  Changes unannounced;  // Used on the consensus thread only.
};

Metadata::Metadata(std::uint64_t seed, std::uint32_t step_size)
    : step_size_(step_size), private_(std::make_unique<Private>(step_size)) {
  private_->next_seed = seed;
}

Metadata::~Metadata() = default;

void Metadata::attach(cluster::Consensus& consensus) { private_->consensus = &consensus; }

void Metadata::check_patterns_with(PatternCheck check) { private_->check_patterns = std::move(check); }

void Metadata::submit_if(Precondition precondition, Command command, AuditNote note, Executor& home,
                         Completion<Outcome> done) {
  // Purging a temporary queue should not cost a round of Raft that records nothing.
  if (is_one_of<RecordPurge>(command) && audit(*read(), command, note).empty()) {
    return answer_unproposed(home, std::move(done), Outcome{});
  }
  const std::vector<std::string> patterns = patterns_in(command);
  auto go_on = [this, proposal = Proposal{std::move(command), std::move(note), std::move(precondition)}, &home,
                done = std::move(done)](const Result<>& checked) mutable {
    if (!checked) return done(checked.error());
    if (private_->consensus.load()->view()->level < feature::checked_commands) {
      return propose_at_level_1(std::move(proposal), home, std::move(done));
    }
    propose(std::move(proposal), home, [this, &home, done = std::move(done)](const Result<Outcome>& outcome) {
      outcome && outcome->unfinished ? answer_when_finished(*outcome, home, done) : done(outcome);
    });
  };
  if (patterns.empty() || !private_->check_patterns) return go_on({});
  private_->check_patterns(patterns, home, std::move(go_on));
}

void Metadata::submit_replacement(Command command, AuditNote note, Executor& home, Completion<Outcome> done) {
  if (private_->consensus.load()->view()->level < feature::replacements) {
    return submit(std::move(command), std::move(note), home, std::move(done));
  }
  propose({std::move(command), std::move(note), {}, cluster::AnswerWhen::AppliedOnLiving}, home, std::move(done));
}

// If this node dies in between, the rest go like any exclusive queues of a dead node.
void Metadata::submit(DeleteOwnedQueues command, Executor& home, Completion<Outcome> done) {
  const DeletionStep first = first_owned_queues(*read(), command.owner, step_size_);
  if (!first.full()) return propose({command}, home, std::move(done));
  Batch deletions;
  for (const QueueId queue : first.queues()) deletions.steps.push_back({DeleteQueue{queue}});
  propose({std::move(deletions)}, home, [this, command, &home, done = std::move(done)](const Result<Outcome>& outcome) {
    outcome ? submit(command, home, done) : done(outcome);
  });
}

// The supervisor takes the same steps, so the change is finished even if this node dies.
void Metadata::answer_when_finished(const Outcome& outcome, Executor& home, const Completion<Outcome>& done) {
  // Even if this node has applied the last step, one more is needed to learn that every other node has.
  const std::optional<Command> next = read()->next_step();
  submit_step(next.value_or(ContinueChange{}), home,
              [this, outcome, &home, done, was_last = !next](const Result<Outcome>& step) {
                if (!step) {
                  return done(Error{ErrorCode::Unavailable,
                                    "the change is recorded, and the cluster will complete it when it has a majority"});
                }
                was_last && !step->unfinished ? done(outcome) : answer_when_finished(outcome, home, done);
              });
}

void Metadata::answer_unproposed(Executor& home, Completion<Outcome> done, Result<Outcome> result) {
  home.post([done = std::move(done), result = std::move(result)] { done(result); });
}

void Metadata::propose(Proposal proposal, Executor& home, Completion<Outcome> done) {
  if (auto sweep = sweep_awaited_by(*this, proposal.command)) {
    return propose({*std::move(sweep)}, home,
                   [this, proposal = std::move(proposal), &home, done = std::move(done)](const Result<Outcome>& swept) {
                     swept ? propose(proposal, home, done) : done(swept);
                   });
  }
  cluster::Consensus* consensus = private_->consensus;
  WARREN_CHECK(consensus, "consensus is attached before the first command");
  const cluster::ClusterViewPtr view = consensus->view();
  const LoggedCommand logged{{view->self, cluster::nodes_open_to_queues(*view), Random(private_->next_seed++).next()},
                             std::move(proposal.command),
                             {},
                             std::move(proposal.note),
                             std::move(proposal.precondition)};
  if (const Result<> allowed = view->require(wire::level_needed(logged), "this change"); !allowed) {
    return answer_unproposed(home, std::move(done), allowed.error());
  }
  std::string encoded = wire::encode(logged, view->level);
  const cluster::AnswerWhen when = proposal.when.value_or(answer_time(logged.command));
  auto answer_at_home = [&home, done = std::move(done)](const Result<std::string>& answer) mutable {
    home.post([done = std::move(done), result = read_result(answer)] { done(result); });
  };

  // At level 1 a conditional deletion is safe only if it comes soon. A replacement has a client waiting for it.
  const bool may_wait = view->level >= feature::stepwise_deletions && when != cluster::AnswerWhen::AppliedOnLiving;
  const std::size_t objects =
      may_wait && may_delete_many(logged.command) ? objects_deleted_by(*read(), logged.command, step_size_) : 0;
  if (objects == 0) return consensus->submit(std::move(encoded), when, std::move(answer_at_home));
  private_->deletions.submit(*consensus, {objects, std::move(encoded), when, std::move(answer_at_home)});
}

Catalog Metadata::snapshot() const { return scratch_copy(*read()); }

ImportId Metadata::new_import_id() { return Random(private_->next_seed++).id<ImportId>(); }

Result<Outcome> Metadata::dry_run(const Command& command) const {
  Catalog copy = snapshot();
  Changes ignored;
  const CommandContext context{.decisions = server::decide(copy, command, step_size_)};
  Editor editor(copy, nullptr, ignored, context);
  return apply_command(editor, command);
}

std::unique_ptr<Metadata> Metadata::copy() const {
  auto other = std::make_unique<Metadata>(private_->next_seed, UINT32_MAX);
  other->private_->check_patterns = private_->check_patterns;
  other->is_copy_ = true;
  other->catalog_ = snapshot();
  finish_changes(other->catalog_);
  make_matchers(other->catalog_);
  return other;
}

void Metadata::subscribe(std::function<void(const Changes&)> subscriber) {
  const std::scoped_lock lock(private_->subscribers_mutex);
  private_->subscribers.push_back(std::move(subscriber));
}

void Metadata::make_notices_while(std::function<bool(const Catalog&)> wanted) {
  private_->notices_wanted = std::move(wanted);
}

std::vector<cluster::TableSchema> Metadata::schema() const { return catalog_schema(); }

void Metadata::restore(const cluster::TableReader& read_table, const std::vector<cluster::Member>& members,
                       FeatureLevel level) {
  Catalog restored = restore_catalog(read_table, members, level);
  const std::scoped_lock lock(mutex_);
  std::swap(catalog_, restored);
  private_->unusable_pattern.reset();
  route_versions_.raise(ReroutedNames::all());
  private_->unannounced = {.everything = true, .members = true};
}

std::string Metadata::trouble() const {
  std::optional<std::string>& holder = private_->unusable_pattern;
  if (!holder) holder = find_unusable_pattern(catalog_);
  if (holder->empty()) return {};
  return fmt::format(
      "this node's PCRE2 {} cannot compile the pattern of {}: give it a newer PCRE2, or change that pattern through a "
      "node that has one",
      Pattern::library_version(), *holder);
}

Result<cluster::Dependence> Metadata::dependence(std::string_view command) const {
  const auto logged = wire::parse<LoggedCommand>(command);
  WARREN_TRY(logged);
  return dependence_of(logged->command);
}

// This and check_departure() run on the only thread that writes, so they need no lock.
std::string Metadata::decide(std::string_view command) const {
  LoggedCommand logged = *wire::parse<LoggedCommand>(command);
  if (std::string cannot = trouble(); cannot.empty()) {
    logged.decisions = server::decide(catalog_, logged.command, step_size_);
  } else {
    logged.decisions.refusal = Error{ErrorCode::Unavailable, std::move(cannot)};
  }
  return wire::encode(logged, catalog_.level);
}

Result<> Metadata::check_departure(const std::vector<NodeId>& leaving) const {
  return check_no_last_copies(catalog_, leaving);
}

Result<std::string> Metadata::apply(std::string_view command, WallTime time, cluster::RowWriter& rows) {
  auto logged = wire::parse<LoggedCommand>(command);
  WARREN_TRY(logged);
  const CommandContext context{std::move(logged->proposer), time, std::move(logged->decisions), std::move(logged->note),
                               step_size_};
  if (context.decisions.refusal) return wire::encode(CommandResult(*context.decisions.refusal));
  Result<> allowed = check_against_imports(catalog_, logged->command);
  if (allowed && catalog_.level >= feature::checked_commands)
    allowed = check_request(catalog_, logged->command, logged->precondition, context.note);
  if (!allowed) return wire::encode(CommandResult(allowed.error()));

  private_->unannounced.takes_notices = private_->notices_wanted(catalog_);
  const std::scoped_lock lock(mutex_);
  Editor editor(catalog_, &rows, private_->unannounced, context);
  Result<Outcome> result = apply_command(editor, logged->command);
  if (result && !catalog_.unfinished.empty() && dependence_of(logged->command) == cluster::Dependence::Everything)
    result->unfinished = true;
  if (result && editor.left_exchanges_to_sweep()) result->unfinished = true;
  if (result && affects_routing(logged->command)) {
    route_versions_.raise(changes_topology_alone(logged->command) ? editor.rerouted() : ReroutedNames::all());
  }
  std::optional<std::string>& unusable = private_->unusable_pattern;
  if (editor.met_unusable_pattern() || (unusable != "" && may_change_patterns(logged->command))) unusable.reset();
  return wire::encode(result ? CommandResult(*result) : CommandResult(result.error()), catalog_.level);
}

// The node serves nobody meanwhile, so clients see these queues as they do those of a node that is down.
bool Metadata::prepare_restart(NodeId node, WallTime time, cluster::RowWriter& rows) {
  if (catalog_.level < feature::stepwise_deletions) return true;
  const DeletionStep step = queues_gone_with(catalog_, node, step_size_);
  if (!step.full()) return true;

  const CommandContext context{.time = time, .most_unlinked = step_size_};
  private_->unannounced.takes_notices = private_->notices_wanted(catalog_);
  const std::scoped_lock lock(mutex_);
  Editor editor(catalog_, &rows, private_->unannounced, context);
  remove_gone_queues(editor, step.queues());
  route_versions_.raise(editor.rerouted());
  return false;
}

void Metadata::apply_members(const std::vector<cluster::Member>& members, WallTime time, cluster::RowWriter& rows) {
  CommandContext context{.time = time, .most_unlinked = step_size_};
  for (const cluster::Member& member : members) context.proposer.available.push_back(member.id);

  private_->unannounced.takes_notices = private_->notices_wanted(catalog_);
  const std::scoped_lock lock(mutex_);
  Editor editor(catalog_, &rows, private_->unannounced, context);
  change_members(editor, members);
  route_versions_.raise(ReroutedNames::all());
}

void Metadata::apply_level(FeatureLevel level, WallTime time, cluster::RowWriter& rows) {
  const CommandContext context{.time = time};
  const std::scoped_lock lock(mutex_);
  Editor editor(catalog_, &rows, private_->unannounced, context);
  // This comes before the level rises, so that a new exchange gets its policy as those before it did.
  for (auto& [name, vhost] : catalog_.vhosts) add_standard_exchanges(editor, vhost, level);
  route_versions_.raise(editor.rerouted());
  if (std::exchange(catalog_.level, level) < feature::decided_commands) level1::store_policies(editor);
  if (!catalog_.seeded) return;  // A cluster that is founded at this level needs no event about it.
  editor.record(
      {.kind = EventKind::Membership,
       .action = "level_raised",
       .text = fmt::format("the feature level rose to {}, so earlier releases can no longer run in this cluster",
                           level.value())});
}

void Metadata::on_replaced() { private_->unannounced.replaced = true; }

void Metadata::applied() {
  Changes changes = std::exchange(private_->unannounced, {});
  make_distinct(changes.queues);
  make_distinct(changes.deleted_queues);
  make_distinct(changes.restricted_users);
  std::erase_if(changes.queues, [&](QueueId id) { return std::ranges::binary_search(changes.deleted_queues, id); });

  const std::scoped_lock lock(private_->subscribers_mutex);
  for (const auto& subscriber : private_->subscribers) subscriber(changes);
}

}  // namespace warren::server
