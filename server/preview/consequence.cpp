#include "server/preview/consequence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace warren::server {
namespace {

// A sentence counts the items instead of naming them if there are more than this.
constexpr std::size_t most_items_named = 3;

std::string plural_of(std::string_view noun) {
  return noun.ends_with('y') ? fmt::format("{}ies", noun.substr(0, noun.size() - 1)) : fmt::format("{}s", noun);
}

}  // namespace

std::string_view name_of(Severity severity) {
  constexpr std::array<std::string_view, 3> names = {"loss", "warning", "info"};
  return names.at(static_cast<std::size_t>(severity));
}

Affected Affected::of(const Queue& queue, std::optional<MessageCount> messages, std::string detail) {
  const bool delays = !queue.delays_for.empty();
  return {delays ? "exchange" : "queue", queue.vhost, delays ? queue.delays_for : queue.name, messages,
          std::move(detail)};
}

void Findings::add(const Wording& wording, Affected item, std::string what) {
  Group& found = group(wording, item.type, std::move(what));
  found.items.push_back(std::move(item));
}

Findings::Group& Findings::group(const Wording& wording, std::string_view type, std::string what) {
  const auto [place, is_new] = positions_.try_emplace({wording.sentence, wording.severity, type, what}, groups_.size());
  if (is_new) groups_.push_back({groups_.size(), wording, std::move(what), {}});
  return groups_[place->second];
}

std::string Findings::describe(const std::vector<Affected>& items) const {
  if (items.empty()) return {};
  const Affected& first = items.front();
  const bool one_vhost = std::ranges::all_of(items, [&](const Affected& item) { return item.vhost == first.vhost; });
  const bool obvious = first.vhost.empty() || first.vhost == obvious_vhost_;
  const std::string place = one_vhost && !obvious ? fmt::format(" in vhost '{}'", first.vhost) : "";
  if (items.size() > most_items_named || !one_vhost) {
    return counted(items.size(), first.type, plural_of(first.type)) + place;
  }

  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Affected& item : items) names.push_back(fmt::format("'{}'", item.name));
  return fmt::format("{} {}{}", items.size() == 1 ? std::string(first.type) : plural_of(first.type), listed(names),
                     place);
}

std::vector<Consequence> Findings::worst_first() && {
  std::ranges::sort(groups_, {}, [](const Group& group) { return std::pair(group.wording.severity, group.position); });
  std::vector<Consequence> all;
  for (auto& [position, wording, what, items] : groups_) {
    std::optional<MessageCount> sum;
    for (const Affected& item : items) {
      if (item.messages) sum = sum.value_or(MessageCount()) + *item.messages;
    }
    std::string text = fmt::format(fmt::runtime(wording.sentence), fmt::arg("items", describe(items)),
                                   fmt::arg("messages", sum.value_or(MessageCount()).text()), fmt::arg("what", what));
    // {what} may begin with a name, whose case must stay.
    if (!wording.sentence.starts_with("{what}")) text[0] = static_cast<char>(std::toupper(text[0]));
    all.push_back({wording.kind, wording.severity, std::move(text), std::move(items), sum});
  }
  return all;
}

std::string listed(const std::vector<std::string>& words) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += i + 1 == words.size() ? " and " : ", ";
    text += words[i];
  }
  return text;
}

}  // namespace warren::server
