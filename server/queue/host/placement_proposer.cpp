#include "server/queue/host/placement_proposer.hpp"

#include <utility>

#include "server/catalog/metadata.hpp"

namespace warren::server {

PlacementProposer::PlacementProposer(LoopContext& context, std::size_t changes_per_command)
    : context_(context), changes_per_command_(changes_per_command), submit_(context.executor, [this] { submit(); }) {}

void PlacementProposer::propose(cluster::PlacementChange change, Urgency urgency, Task done) {
  (urgency == Urgency::Idle ? idle_ : urgent_).push_back({std::move(change), std::move(done)});
  ++unanswered_;
  submit_.request();
}

void PlacementProposer::submit() {
  while (!urgent_.empty()) submit_some(urgent_, [] {});
  if (idle_.empty() || std::exchange(idle_in_flight_, true)) return;
  submit_some(idle_, [this] {
    idle_in_flight_ = false;
    submit_.request();
  });
}

void PlacementProposer::submit_some(std::deque<Request>& requests, Task answered) {
  ChangePlacements command;
  std::vector<Task> waiting{std::move(answered)};
  for (; !requests.empty() && command.changes.size() < changes_per_command_; requests.pop_front()) {
    command.changes.push_back(std::move(requests.front().change));
    waiting.push_back(std::move(requests.front().done));
  }
  const Task tell = lifetime_.guard([this, changes = command.changes.size(), waiting = std::move(waiting)] {
    unanswered_ -= changes;
    for (const Task& done : waiting) done();
  });
  context_.metadata.submit(std::move(command), context_.executor,
                           lifetime_.guard([this, tell](const Result<Outcome>& outcome) {
                             if (outcome) return tell();
                             context_.executor.start_timer(context_.executor.now() + 100ms, tell);
                           }));
}

}  // namespace warren::server
