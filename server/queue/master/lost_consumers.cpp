#include "server/queue/master/lost_consumers.hpp"

#include <algorithm>
#include <utility>

namespace warren::server {

LostConsumers::LostConsumers(LoopContext& context, std::function<bool()> would_lose_messages, Task on_given_up)
    : context_(context),
      would_lose_messages_(std::move(would_lose_messages)),
      on_given_up_(std::move(on_given_up)),
      timer_(context.executor) {}

void LostConsumers::add(cluster::OriginId origin, OriginProcess process) {
  lost_[origin] = {process, context_.executor.now()};
  if (!timer_.pending()) timer_.start(1s, [this] { give_up_on_overdue(); });
}

void LostConsumers::on_reopened(cluster::OriginId origin, bool has_consumers) {
  const auto found = lost_.find(origin);
  if (found == lost_.end()) return;
  if (has_consumers) {
    lost_.erase(found);
  } else {
    found->second.ended = true;
  }
}

void LostConsumers::on_new_consumer() {
  std::erase_if(lost_, [](const auto& entry) { return entry.second.ended; });
}

bool LostConsumers::any_may_be_connected() const {
  return std::ranges::any_of(lost_, [](const auto& entry) { return !entry.second.ended; });
}

OriginProcesses LostConsumers::origins() const {
  OriginProcesses origins;
  for (const auto& [origin, lost] : lost_) origins.emplace(origin, lost.process);
  return origins;
}

void LostConsumers::give_up_on_overdue() {
  OutageWatch& outages = context_.outages;
  const auto is_gone = [&](const Lost& lost) { return outages.is_gone(lost.process.node, lost.process.boot); };
  for (auto& [origin, lost] : lost_) lost.ended = lost.ended || is_gone(lost);
  const auto overdue = [&](const auto& entry) {
    const Lost& lost = entry.second;
    const Duration waited = std::min(context_.executor.now() - lost.since, outages.stable_for());
    return waited >= OutageWatch::client_timeout || (is_gone(lost) && !would_lose_messages_());
  };
  if (std::erase_if(lost_, overdue) > 0) on_given_up_();
  if (!lost_.empty()) timer_.start(1s, [this] { give_up_on_overdue(); });
}

}  // namespace warren::server
