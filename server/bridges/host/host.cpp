#include "server/bridges/host/host.hpp"

#include <algorithm>
#include <utility>

#include "base/wire.hpp"
#include "server/bridges/host/placement.hpp"
#include "server/bridges/host/survey.hpp"

namespace warren::server::bridges {
namespace {

constexpr const char* handover_topic = "bridge-handover";

// A review looks at every bridge, so a catalog that keeps changing is reviewed no more often than this.
constexpr Duration review_period = 50ms;

// Enough for the other node to drain the bridge and close its ends. A node that is out of reach is not waited for.
constexpr Duration handover_limit = 1700ms;

using HandoverRequest = std::pair<BridgeKey, Epoch>;

}  // namespace

Host::Host(const Parts& parts)
    : executor_(parts.executor),
      metadata_(parts.metadata),
      consensus_(parts.consensus),
      rpc_(parts.rpc),
      review_timer_(parts.executor) {
  for (session::Registry* loop : parts.loops) {
    runners_.emplace_back(Context{loop->context().executor, *loop, metadata_, executor_, parts.networks});
  }
  serve_reports(rpc_, executor_, runners_);
  rpc_.serve(handover_topic, executor_, [this](NodeId from, const std::string& encoded, const NodeRpc::Answer& answer) {
    const auto request = rpc_.read<HandoverRequest>(from, encoded);
    if (!request) return;
    handovers_.push_back({request->first, request->second, answer});
    request_review();
  });
  metadata_.subscribe([this](const Changes&) { request_review(); });
}

void Host::request_review() {
  if (review_due_.exchange(true)) return;
  executor_.post([this] { review_timer_.start_at(std::max(next_review_, executor_.now()), [this] { review(); }); });
}

void Host::stop(Task done) {
  executor_.post([this, done = std::move(done)] {
    shutting_down_ = true;
    on_shut_down_ = done;
    review();
  });
}

void Host::review() {
  review_due_ = false;
  next_review_ = executor_.now() + review_period;
  const cluster::ClusterViewPtr view = consensus_.view();
  if (view->level >= feature::bridges && view->service != cluster::Service::Starting) {
    update_definitions();
    const CatalogGuard catalog = metadata_.read();
    if (view->leader == view->self) place(*catalog, *view);
    stop_unwanted(*catalog, *view);
    start_wanted(*catalog, *view);
    answer_handovers(*catalog);
  }
  if (on_shut_down_ && stopping_.empty()) std::exchange(on_shut_down_, {})();
}

void Host::update_definitions() {
  if (std::exchange(definitions_version_, metadata_.version()) == definitions_version_) return;
  if (definitions_.empty() && !has_bridge_parameters(*metadata_.read())) return;
  const Catalog catalog = metadata_.snapshot();
  Definitions found = finder_.find(catalog);

  // Midway through a large change an exchange may be without its policy, and removing its link would delete the queue
  // upstream. So nothing is removed until the change is complete.
  if (catalog.next_step()) found.merge(definitions_);
  definitions_ = std::move(found);
  for (Runner& runner : runners_) runner.executor().post([&runner] { runner.on_catalog_changed(); });
}

void Host::place(const Catalog& catalog, const cluster::ClusterView& view) {
  if (proposing_ || (definitions_.empty() && catalog.bridges.empty())) return;
  PlaceBridges plan = plan_placements(catalog, definitions_, cluster::Roster(catalog.members, view));
  if (plan.changes.empty()) return;
  proposing_ = true;
  metadata_.submit(std::move(plan), executor_, [this](const Result<Outcome>&) {
    proposing_ = false;
    request_review();
  });
}

// Without a lease this node may have been given up, and another may be running its bridges.
bool Host::may_run(const BridgePlacement& placement, const cluster::ClusterView& view) const {
  return placement.node == view.self && placement.boot == view.boot && view.service == cluster::Service::Serving &&
         !shutting_down_;
}

void Host::stop_unwanted(const Catalog& catalog, const cluster::ClusterView& view) {
  std::erase_if(hosted_, [&](const auto& entry) {
    const BridgeKey& key = entry.first;
    const Hosted& hosted = entry.second;
    const auto placement = catalog.bridges.find(key);
    const auto definition = definitions_.find(key);
    const bool removed = definition == definitions_.end();
    if (!removed && placement != catalog.bridges.end() && placement->second.epoch == hosted.epoch &&
        may_run(placement->second, view) && definition->second.runs_like(hosted.definition)) {
      return false;
    }
    // Its placement may have been removed by a change that the definitions here do not show yet.
    if (!removed && placement == catalog.bridges.end() && !shutting_down_ &&
        definitions_version_ != metadata_.version()) {
      return false;
    }
    if (!hosted.runner) return true;

    stopping_.insert(key);
    const Task on_stopped = [this, key] {
      executor_.post([this, key] {
        stopping_.erase(key);
        request_review();
      });
    };
    hosted.runner->executor().post([runner = hosted.runner, key, removed, on_stopped] {
      runner->stop(key, removed ? StopCause::Removed : StopCause::Interrupted, on_stopped);
    });
    return true;
  });
}

// The source must get back what the old bridge holds before it delivers to the new one, or later messages would
// overtake those.
void Host::start_wanted(const Catalog& catalog, const cluster::ClusterView& view) {
  for (const auto& [key, placement] : catalog.bridges) {
    if (!may_run(placement, view) || hosted_.contains(key) || stopping_.contains(key)) continue;
    const auto definition = definitions_.find(key);
    if (definition == definitions_.end() || definition->second.stopped) continue;

    hosted_[key] = {definition->second, placement.epoch};
    if (!placement.previous || placement.previous == view.self) {
      run(key, placement.epoch);
      continue;
    }
    rpc_.call(placement.previous, handover_topic, wire::encode(HandoverRequest(key, placement.epoch)), handover_limit,
              executor_,
              [this, bridge = key, epoch = placement.epoch](const Result<std::string>&) { run(bridge, epoch); });
  }
}

void Host::run(const BridgeKey& key, Epoch epoch) {
  const auto found = hosted_.find(key);
  if (found == hosted_.end() || found->second.epoch != epoch || found->second.runner) return;
  Hosted& hosted = found->second;

  // On its queue's own loop, a bridge's messages need not pass between threads.
  const QueueId queue = hosted.definition.local_queue;
  Runner& runner = runners_[(queue ? queue.value() : started_++) % runners_.size()];
  hosted.runner = &runner;
  runner.executor().post([&runner, key, definition = hosted.definition] { runner.start(key, definition); });
}

void Host::answer_handovers(const Catalog& catalog) {
  std::erase_if(handovers_, [&](const Handover& handover) {
    if (catalog.last_bridge_epoch < handover.epoch || stopping_.contains(handover.key)) return false;
    handover.answer({});
    return true;
  });
}

}  // namespace warren::server::bridges
