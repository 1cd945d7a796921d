#include "server/node/event_log.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/log.hpp"

namespace warren::server {

void EventLog::catch_up(const Catalog& catalog, cluster::Service service) {
  const std::uint64_t after = std::exchange(logged_through_, catalog.last_event);
  if (service == cluster::Service::Starting) return;  // Events that are replayed at start-up are old.

  std::vector<const Event*> news;
  for (const auto& events : catalog.history.by_kind) {
    for (auto event = events.rbegin(); event != events.rend() && event->id > after; ++event) news.push_back(&*event);
  }
  std::ranges::sort(news, {}, &Event::id);
  for (const Event* event : news) log::info("{}", event->log_line());
}

}  // namespace warren::server
