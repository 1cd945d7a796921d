#include "cluster/peers/refusal_log.hpp"

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr Duration refusal_current_for = 10s;

// A cause that returns after this long is logged again.
constexpr Duration refusal_remembered_for = 10min;

// Anyone who reaches the port can be refused under ever new names, so the number of causes kept is bounded.
constexpr std::size_t max_refusals = 64;

}  // namespace

void RefusalLog::add(const std::string& peer, const std::string& cause, TimePoint now) {
  const Duration kept_for = by_cause_.size() < max_refusals ? refusal_remembered_for : refusal_current_for;
  std::erase_if(by_cause_, [&](const auto& entry) { return now - entry.second.last_seen > kept_for; });
  if (!by_cause_.contains(cause)) {
    if (by_cause_.size() >= max_refusals) return;
    log::error("{}", cause);
  }
  by_cause_[cause] = {peer, now};
}

void RefusalLog::forget(std::string_view peer) {
  std::erase_if(by_cause_, [peer](const auto& entry) { return entry.second.peer == peer; });
}

std::vector<std::string> RefusalLog::current(TimePoint now) const {
  std::vector<std::string> causes;
  for (const auto& [cause, entry] : by_cause_) {
    if (now - entry.last_seen <= refusal_current_for) causes.push_back(cause);
  }
  return causes;
}

}  // namespace warren::cluster
