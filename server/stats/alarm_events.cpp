#include "server/stats/alarm_events.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace warren::server {

AlarmEvents::AlarmEvents(Executor& executor, Metadata& metadata, const cluster::Consensus& consensus)
    : executor_(executor), metadata_(metadata), consensus_(consensus), retry_timer_(executor) {
  for (const std::string resource : {"memory", "disk"}) {
    states_[resource] = {"cleared", resource + " alarm cleared: the node restarted"};
  }
}

void AlarmEvents::on_alarm(std::string action, const std::string& text) {
  states_[text.substr(0, text.find(' '))] = {std::move(action), text};
  review();
}

void AlarmEvents::review() {
  const cluster::ClusterViewPtr view = consensus_.view();
  if (submitting_ || view->service != cluster::Service::Serving) return;
  std::optional<RecordEvent> event = next_event(view->self);
  if (!event) return;
  submitting_ = true;
  metadata_.submit(*std::move(event), executor_, lifetime_.guard([this](const Result<Outcome>& outcome) {
    submitting_ = false;
    outcome ? review() : retry_timer_.start(1s, [this] { review(); });
  }));
}

std::optional<RecordEvent> AlarmEvents::next_event(NodeId self) const {
  const CatalogGuard catalog = metadata_.read();
  const std::string node = catalog->node_name(self);
  const auto& events = catalog->history.of(EventKind::Alarm);
  for (const auto& entry : states_) {
    const auto last = std::find_if(events.rbegin(), events.rend(), [&](const Event& event) {
      return event.node == node && event.text.starts_with(entry.first);
    });
    const State& state = entry.second;
    if (state.action == (last == events.rend() ? "cleared" : last->action)) continue;
    return RecordEvent{EventKind::Alarm, state.action, self, fmt::format("{} (on {})", state.text, node)};
  }
  return std::nullopt;
}

}  // namespace warren::server
