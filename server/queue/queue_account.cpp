#include "server/queue/queue_account.hpp"

#include <algorithm>

namespace warren::server {

std::uint64_t QueueAccount::left_by(QueueExit exit) const {
  const auto found = std::ranges::find(exits, exit, &ExitCount::exit);
  return found == exits.end() ? 0 : found->messages;
}

std::uint64_t QueueAccount::left_by(ExitCause cause) const {
  return left_by(QueueExit{cause, false}) + left_by(QueueExit{cause, true});
}

std::uint64_t QueueAccount::dead_lettered() const {
  std::uint64_t sum = 0;
  for (const auto& [exit, messages] : exits) {
    if (exit.forwarded && exit.cause != ExitCause::Due) sum += messages;
  }
  return sum;
}

}  // namespace warren::server
