#include "server/queue/host/placement_proposer.hpp"

#include "server/catalog/metadata.hpp"

namespace warren::server {

PlacementProposer::PlacementProposer(LoopContext& context)
    : context_(context), submit_(context.executor, [this] { submit(); }) {}

void PlacementProposer::propose(cluster::PlacementChange change, Task done) {
  changes_.push_back(std::move(change));
  waiting_.push_back(std::move(done));
  submit_.request();
}

void PlacementProposer::submit() {
  const Task tell = [waiting = std::exchange(waiting_, {})] {
    for (const Task& done : waiting) done();
  };
  context_.metadata.submit(ChangePlacements{std::exchange(changes_, {})}, context_.executor,
                           lifetime_.guard([this, tell](const Result<Outcome>& outcome) {
                             if (outcome) return tell();
                             context_.executor.start_timer(context_.executor.now() + 100ms, tell);
                           }));
}

}  // namespace warren::server
