#include "server/catalog/events.hpp"

#include <algorithm>
#include <functional>

#include "server/catalog/checks.hpp"

namespace warren::server {

std::string_view name_of(EventKind kind) {
  constexpr std::array<std::string_view, event_kinds.size()> names = {
      "promotion", "in_sync", "membership", "alarm", "policy", "operation", "access", "deletion"};
  return names.at(static_cast<std::size_t>(kind));
}

bool Event::is_about_a_queue() const {
  return !name.empty() && kind != EventKind::Policy && kind != EventKind::Access && !action.starts_with("exchange_");
}

Event Event::told_of(const std::string& other_vhost, const std::string& other_name) const {
  Event told{id, time, kind, action, node, other_vhost, other_name, author, text, 1, client};
  const std::string mention = describe(Resource::Queue, vhost, name);
  if (const std::size_t at = text.find(mention); at != std::string::npos) {
    told.text.replace(at, mention.size(), describe(Resource::Queue, other_vhost, other_name));
  }
  return told;
}

std::string Event::log_line() const {
  return client == ClientInfo() ? text : text + "; asked by " + author + client.text();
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
