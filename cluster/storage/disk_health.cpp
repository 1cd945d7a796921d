#include "cluster/storage/disk_health.hpp"

#include "base/log.hpp"

namespace warren::cluster {

void DiskHealth::complain(Source source, DiskTrouble trouble) {
  const std::lock_guard lock(mutex_);
  complaints_.insert_or_assign(source, std::move(trouble));
  announce();
}

void DiskHealth::withdraw(Source source) {
  const std::lock_guard lock(mutex_);
  if (complaints_.erase(source) > 0) announce();
}

std::optional<std::string> DiskHealth::complaint(Source source) const {
  const std::lock_guard lock(mutex_);
  const auto found = complaints_.find(source);
  return found == complaints_.end() ? std::nullopt : std::optional(found->second.cause);
}

// Announces the first complaint. The event loops sort last: they know only that they are waiting, while the journal's
// thread and the background thread know why.
void DiskHealth::announce() {
  const auto trouble = complaints_.empty() ? std::nullopt : std::optional(complaints_.begin()->second);
  if (trouble && announced_) {
    const bool only_waiting = complaints_.begin()->first.part == Part::Loop;
    if (only_waiting || trouble->full == announced_->full) return;
  }
  trouble ? log::error("the message store is in trouble: {}", trouble->cause)
          : log::info("the message store works again");
  announced_ = trouble;
  if (on_trouble_) executor_.post(lifetime_.guard([this, trouble] { on_trouble_(trouble); }));
}

}  // namespace warren::cluster
