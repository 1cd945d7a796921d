#include "server/queue/outage_watch.hpp"

#include <utility>

namespace warren::server {
namespace {

constexpr Duration outage_check_interval = 250ms;

// Two checks that lie further apart than this mean that the loop was not running.
constexpr Duration shortest_stall = 750ms;

// A node that refuses connections has exited, or runs behind a firewall. In that case it has lost its lease and closed
// its clients within this time. A silent node may be frozen with its clients still connected, so it is given longer.
constexpr Duration dead_node_timeout = 8s;

}  // namespace

OutageWatch::OutageWatch(Executor& executor, const cluster::Consensus& consensus, const cluster::ClusterViewPtr& view)
    : executor_(executor), consensus_(consensus), view_(view), timer_(executor) {
  executor.post(lifetime_.guard([this] { tick(); }));
}

Duration OutageWatch::stable_for() {
  update();
  return updated_at_ - last_outage_;
}

bool OutageWatch::is_gone(NodeId node, BootId boot) {
  const cluster::MemberView* member = view_->find(node);
  if (!member || member->boot != boot) return true;
  update();
  const auto absence = absent_.find(node);
  return absence != absent_.end() && absence->second.given_up;
}

void OutageWatch::tick() {
  update();
  timer_.start(outage_check_interval, [this] { tick(); });
}

void OutageWatch::update() {
  const TimePoint now = executor_.now();
  const bool stalled = now - std::exchange(updated_at_, now) > shortest_stall;

  // A node that was frozen or cut off itself cannot tell how long the others have been away, so it starts counting
  // anew.
  const bool watching = !stalled && consensus_.serving(now);
  if (!watching) last_outage_ = now;

  std::erase_if(absent_, [this](const auto& entry) {
    const cluster::MemberView* member = view_->find(entry.first);
    return !member || (member->reachable && member->available);
  });
  for (const cluster::MemberView& member : view_->members) {
    if (!member.voter || member.id == view_->self || (member.reachable && member.available)) continue;
    Absence& absence = absent_.try_emplace(member.id, Absence{now}).first->second;
    if (!watching) absence.since = now;
    if (now - absence.since >= (member.dead ? dead_node_timeout : client_timeout)) absence.given_up = true;
    if (!absence.given_up) last_outage_ = now;
  }
}

}  // namespace warren::server
