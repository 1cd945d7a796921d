#include "server/operations/outage_events.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

namespace warren::server {
namespace {

bool is_recorded_as_down(const History& history, const std::string& node) {
  const auto& events = history.of(EventKind::Membership);
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    if (event->node != node) continue;
    if (event->action == "down") return true;
    if (event->action == "up" || event->action == "restarted" || event->action == "joined") return false;
  }
  return false;
}

}  // namespace

void OutageEvents::review() {
  const cluster::ClusterViewPtr view = consensus_.view();
  if (submitting_ || view->leader != view->self || view->service != cluster::Service::Serving) return;
  std::optional<RecordEvent> event = next_event(*view);
  if (!event) return;
  submitting_ = true;
  metadata_.submit(*std::move(event), executor_, lifetime_.guard([this](const Result<Outcome>& outcome) {
    submitting_ = false;
    outcome ? review() : retry_timer_.start(1s, [this] { review(); });
  }));
}

std::optional<RecordEvent> OutageEvents::next_event(const cluster::ClusterView& view) const {
  const CatalogGuard catalog = metadata_.read();
  for (const cluster::MemberView& member : view.members) {
    // The view lags the catalog by a moment, and what it says of an earlier run of the member is no longer news.
    const cluster::Member* known = catalog->member(member.id);
    if (!known || !member.boot || known->boot != member.boot) continue;
    const bool was_down = is_recorded_as_down(catalog->history, known->name);
    if (!was_down && !member.reachable && !member.available) {
      return RecordEvent{
          EventKind::Membership, "down", member.id,
          fmt::format("{} is down: {}", known->name, member.dead ? "its process has ended" : "it does not answer")};
    }
    if (was_down && member.reachable && member.available) {
      return RecordEvent{EventKind::Membership, "up", member.id, known->name + " is back"};
    }
  }
  return std::nullopt;
}

}  // namespace warren::server
