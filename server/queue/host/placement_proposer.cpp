#include "server/queue/host/placement_proposer.hpp"

#include "server/catalog/metadata.hpp"

namespace warren::server {
namespace {

constexpr std::size_t changes_per_command = 500;

}  // namespace

PlacementProposer::PlacementProposer(LoopContext& context)
    : context_(context), submit_(context.executor, [this] { submit(); }) {}

void PlacementProposer::propose(cluster::PlacementChange change, Task done) {
  changes_.push_back(std::move(change));
  waiting_.push_back(std::move(done));
  ++unanswered_;
  changes_.size() < changes_per_command ? submit_.request() : submit();
}

bool PlacementProposer::is_busy() const { return unanswered_ >= 2 * changes_per_command; }

void PlacementProposer::submit() {
  if (changes_.empty()) return;
  const Task tell = lifetime_.guard([this, waiting = std::exchange(waiting_, {})] {
    unanswered_ -= waiting.size();
    for (const Task& done : waiting) done();
  });
  context_.metadata.submit(ChangePlacements{std::exchange(changes_, {})}, context_.executor,
                           lifetime_.guard([this, tell](const Result<Outcome>& outcome) {
                             if (outcome) return tell();
                             context_.executor.start_timer(context_.executor.now() + 100ms, tell);
                           }));
}

}  // namespace warren::server
