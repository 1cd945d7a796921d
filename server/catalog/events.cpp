#include "server/catalog/events.hpp"

#include <algorithm>
#include <functional>

namespace warren::server {

std::string_view name_of(EventKind kind) {
  constexpr std::array<std::string_view, event_kinds.size()> names = {"promotion", "in_sync", "membership",
                                                                      "alarm",     "policy",  "operation"};
  return names.at(static_cast<std::size_t>(kind));
}

std::vector<const Event*> History::newest_first() const {
  std::vector<const Event*> all;
  for (const auto& events : by_kind) {
    for (const Event& event : events) all.push_back(&event);
  }
  std::ranges::sort(all, std::greater(), &Event::id);
  return all;
}

}  // namespace warren::server
