#include "cluster/storage/disk_health.hpp"

#include "base/log.hpp"

namespace warren::cluster {

void DiskHealth::complain(Source source, std::string cause) {
  const std::lock_guard lock(mutex_);
  if (!complaints_.try_emplace(source, cause).second || complaints_.size() > 1) return;
  log::error("the message store is in trouble: {}", cause);
  announce(std::move(cause));
}

void DiskHealth::withdraw(Source source) {
  const std::lock_guard lock(mutex_);
  if (complaints_.erase(source) == 0 || !complaints_.empty()) return;
  log::info("the message store works again");
  announce(std::nullopt);
}

std::optional<std::string> DiskHealth::complaint(Source source) const {
  const std::lock_guard lock(mutex_);
  const auto found = complaints_.find(source);
  return found == complaints_.end() ? std::nullopt : std::optional(found->second);
}

void DiskHealth::announce(std::optional<std::string> trouble) {
  if (on_trouble_) executor_.post(lifetime_.guard([this, trouble = std::move(trouble)] { on_trouble_(trouble); }));
}

}  // namespace warren::cluster
