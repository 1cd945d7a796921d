#include "server/catalog/metadata.hpp"

#include <algorithm>
#include <mutex>
#include <variant>

#include "base/check.hpp"
#include "base/random.hpp"
#include "base/wire.hpp"
#include "cluster/placement/initial_placement.hpp"
#include "server/catalog/apply.hpp"
#include "server/catalog/rows.hpp"

namespace warren::server {
namespace {

// An entry of the Raft log. The command comes last, so that a later release can add fields to it.
struct Proposal {
  Origin origin;
  Command command;

  void fields(auto& visit) { visit(origin, command); }
};

using Verdict = std::variant<Outcome, Error>;

Result<Outcome> read_verdict(const Result<std::string>& answer) {
  WARREN_TRY(answer);
  auto verdict = wire::decode<Verdict>(*answer);
  if (!verdict) return Error{ErrorCode::Unavailable, "the outcome of the change is not known"};
  return std::visit([](auto& side) { return Result<Outcome>(std::move(side)); }, *verdict);
}

bool affects_routing(const Command& command) {
  return !std::holds_alternative<ChangePlacements>(command) && !std::holds_alternative<RecordEvent>(command) &&
         !std::holds_alternative<UpdateMove>(command);
}

// A forced promotion is not fenced by the in-sync set, so it waits until a master that was cut off has lost its lease.
cluster::AnswerWhen answer_time(const Command& command) {
  const auto* placements = std::get_if<ChangePlacements>(&command);
  const bool forced = placements && std::ranges::count(placements->changes, cluster::PlacementCause::PromotedWithLoss,
                                                       &cluster::PlacementChange::cause) > 0;
  return forced || affects_routing(command) ? cluster::AnswerWhen::AppliedEverywhere : cluster::AnswerWhen::AppliedHere;
}

void make_distinct(std::vector<QueueId>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
}

}  // namespace

struct Metadata::Private {
  std::atomic<cluster::Consensus*> consensus = nullptr;
  std::atomic<std::uint64_t> next_seed = 0;

  std::mutex subscribers_mutex;
  std::vector<std::function<void(const Changes&)>> subscribers;

  Changes unannounced;  // Of the consensus thread.
};

Metadata::Metadata(std::uint64_t seed) : private_(std::make_unique<Private>()) { private_->next_seed = seed; }

Metadata::~Metadata() = default;

void Metadata::attach(cluster::Consensus& consensus) { private_->consensus = &consensus; }

void Metadata::submit(Command command, Executor& home, Completion<Outcome> done) {
  cluster::Consensus* consensus = private_->consensus;
  WARREN_CHECK(consensus, "consensus is attached before the first command");
  const cluster::ClusterViewPtr view = consensus->view();
  const Proposal proposal{{view->self, cluster::nodes_open_to_queues(*view), Random(private_->next_seed++).next()},
                          std::move(command)};
  if (const Result<> allowed = view->require(wire::level_needed(proposal), "this change"); !allowed) {
    return home.post([done = std::move(done), error = allowed.error()] { done(error); });
  }
  consensus->submit(wire::encode(proposal, view->level), answer_time(proposal.command),
                    [&home, done = std::move(done)](const Result<std::string>& answer) mutable {
                      home.post([done = std::move(done), result = read_verdict(answer)] { done(result); });
                    });
}

Result<Outcome> Metadata::dry_run(const Command& command) const {
  Catalog copy = scratch_copy(*read());
  Changes ignored;
  Editor editor(copy, nullptr, ignored, {});
  return apply_command(editor, command);
}

void Metadata::subscribe(std::function<void(const Changes&)> subscriber) {
  const std::scoped_lock lock(private_->subscribers_mutex);
  private_->subscribers.push_back(std::move(subscriber));
}

std::vector<cluster::TableSchema> Metadata::schema() const { return catalog_schema(); }

void Metadata::restore(const cluster::Tables& tables, const std::vector<cluster::Member>& members, FeatureLevel level) {
  Catalog restored = restore_catalog(tables, members, level);
  const std::scoped_lock lock(mutex_);
  std::swap(catalog_, restored);
  ++version_;
  private_->unannounced = {.everything = true, .members = true};
}

std::string Metadata::apply(std::string_view command, WallTime time, cluster::RowWriter& rows) {
  auto proposal = wire::decode<Proposal>(command);
  // To pass over it would leave this node with a catalog that differs from the others'.
  WARREN_CHECK(proposal, "every command in the log is one that this release knows");

  const std::scoped_lock lock(mutex_);
  Editor editor(catalog_, &rows, private_->unannounced, {std::move(proposal->origin), time});
  const Result<Outcome> result = apply_command(editor, proposal->command);
  if (result && affects_routing(proposal->command)) ++version_;
  return wire::encode(result ? Verdict(*result) : Verdict(result.error()), catalog_.level);
}

void Metadata::apply_members(const std::vector<cluster::Member>& members, WallTime time, cluster::RowWriter& rows) {
  Origin origin;
  for (const cluster::Member& member : members) origin.available.push_back(member.id);

  const std::scoped_lock lock(mutex_);
  Editor editor(catalog_, &rows, private_->unannounced, {std::move(origin), time});
  change_members(editor, members);
  ++version_;
}

void Metadata::apply_level(FeatureLevel level, WallTime /*time*/, cluster::RowWriter& /*rows*/) {
  const std::scoped_lock lock(mutex_);
  catalog_.level = level;
}

void Metadata::applied() {
  Changes changes = std::exchange(private_->unannounced, {});
  make_distinct(changes.queues);
  make_distinct(changes.deleted_queues);
  std::erase_if(changes.queues, [&](QueueId id) { return std::ranges::binary_search(changes.deleted_queues, id); });

  const std::scoped_lock lock(private_->subscribers_mutex);
  for (const auto& subscriber : private_->subscribers) subscriber(changes);
}

}  // namespace warren::server
