#include "server/queue/messages/account_keeper.hpp"

#include <algorithm>

namespace warren::server {

void AccountKeeper::remove(const cluster::IdList& ids, QueueExit exit, std::optional<std::uint64_t> body_bytes) {
  if (ids.empty()) return;
  std::uint64_t messages = ids.bitmap.size();
  for (const cluster::IdRange& range : ids.ranges) messages += range.count;
  count(exit, messages);
  master_.settle(ids, body_bytes);
}

void AccountKeeper::count(QueueExit exit, std::uint64_t messages) {
  const auto found = std::ranges::find(account_.exits, exit, &ExitCount::exit);
  if (found == account_.exits.end()) return account_.exits.push_back({exit, messages});
  found->messages += messages;
}

}  // namespace warren::server
