// How the Editor adds to the history, and keeps it within its bounds.
#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "server/catalog/apply/editor.hpp"
#include "server/catalog/level_1.hpp"

namespace warren::server {
namespace {

constexpr auto burst_length = 10s;
constexpr std::size_t events_per_burst = 10;
constexpr std::size_t burst_look_back = 200;

// An event's row is written again by each command that adds to its list, so the list must stay short.
constexpr std::size_t queues_per_event = 2000;

// Events that agree in this are repeats of one thing. One that cost messages is never a repeat of one that cost none.
auto likeness_of(const Event& event) {
  return std::tuple(event.action, event.node, event.author, event.messages == 0U);
}

bool can_list(const Event& earlier, const Event& event) {
  return earlier.other_queues.size() < queues_per_event && earlier.told_of(event.vhost, event.name).text == event.text;
}

}  // namespace

void Editor::attribute(Event& event) const {
  if (event.author.empty()) event.author = note_.actor.user;
  event.client = note_.actor.client;
}

void Editor::record(Event event) {
  attribute(event);
  event.id = ++catalog_.last_event;
  event.time = context_.time;
  save(counter_row("last_event", event.id));
  save(row_of(event));

  auto& events = catalog_.history.of(event.kind);
  grown_.insert(event.kind);
  events.push_back(std::move(event));
  if (catalog_.level < feature::audit_trail) level1::drop_oldest_event(*this, events);
}

void Editor::record_one_of_many(Event event, QueueId queue) {
  attribute(event);
  const bool lists_queue = queue && catalog_.level >= feature::audit_trail;
  const auto likeness = likeness_of(event);
  auto& events = catalog_.history.of(event.kind);
  Event* stand_in = nullptr;
  std::size_t alike = 0;
  for (std::size_t back = 1; back <= std::min(events.size(), burst_look_back); ++back) {
    Event& earlier = events[events.size() - back];
    if (std::chrono::abs(context_.time - earlier.time) > burst_length) break;
    if (earlier.action != event.action || likeness_of(earlier) != likeness) continue;
    if (!stand_in && (!lists_queue || can_list(earlier, event))) stand_in = &earlier;
    if (++alike >= events_per_burst && stand_in) break;
  }
  if (alike < events_per_burst || !stand_in) return record(std::move(event));

  ++stand_in->count;
  if (stand_in->messages && event.messages) *stand_in->messages += *event.messages;
  if (lists_queue) stand_in->other_queues.push_back(queue);
  grown_.insert(event.kind);
  recounted_.emplace(event.kind, stand_in->id);
}

void Editor::finish_history() {
  for (const auto& [kind, id] : recounted_) {
    const auto& events = catalog_.history.of(kind);
    const auto found = std::ranges::lower_bound(events, id, {}, &Event::id);
    if (found != events.end() && found->id == id) save(row_of(*found));
  }
  for (const EventKind kind : grown_) {
    drop_commonest_events(catalog_.history.of(kind));
    drop_oldest_queue_lists(catalog_.history.of(kind));
  }
}

// Makes room at the expense of whatever is repeated most, oldest first. So an application that purges a queue every
// second pushes out its own purges, and not the record of who deleted a vhost.
void Editor::drop_commonest_events(std::deque<Event>& events) {
  if (events.size() <= History::events_per_kind) return;
  std::map<decltype(likeness_of(Event())), std::deque<const Event*>> repeats;
  for (const Event& event : events) repeats[likeness_of(event)].push_back(&event);

  // Of two that are repeated equally often, the older goes.
  const auto rank = [](const auto& entry) {
    return std::pair(entry.second.size(), UINT64_MAX - entry.second.front()->id);
  };
  std::set<std::uint64_t> dropped;
  while (events.size() - dropped.size() > History::events_per_kind) {
    const auto commonest = std::ranges::max_element(repeats, {}, rank);
    erase(row_of(*commonest->second.front()));
    dropped.insert(commonest->second.front()->id);
    commonest->second.pop_front();
    if (commonest->second.empty()) repeats.erase(commonest);
  }
  std::erase_if(events, [&](const Event& event) { return dropped.contains(event.id); });
}

void Editor::drop_oldest_queue_lists(std::deque<Event>& events) {
  std::size_t listed = 0;
  for (auto event = events.rbegin(); event != events.rend(); ++event) {
    listed += event->other_queues.size();
    if (listed <= History::other_queues_per_kind || event->other_queues.empty()) continue;
    event->other_queues = std::vector<QueueId>();
    save(row_of(*event));
  }
}

}  // namespace warren::server
