// Keeps a master's QueueAccount. Only remove() takes a message out of the replica, and it asks for the cause, so no
// message can leave uncounted. Markers are not messages of the queue, and do not pass through here.
#pragma once

#include <cstdint>
#include <optional>

#include "cluster/mirroring/master.hpp"
#include "cluster/storage/id_list.hpp"
#include "server/queue/queue_account.hpp"

namespace warren::server {

class AccountKeeper {
 public:
  AccountKeeper(cluster::Master& master, WallTime began) : master_(master), account_{.began = began} {}

  void inherit(std::uint64_t messages) { account_.inherited = messages; }
  void receive(std::uint64_t messages) { account_.received += messages; }

  // Removes stored messages from every replica. Knowing their `body_bytes` spares the replica a read from disk.
  void remove(const cluster::IdList& ids, QueueExit exit, std::optional<std::uint64_t> body_bytes = {});

  // Counts the exit of a publish that was received but never stored.
  void turn_away(QueueExit exit) { count(exit, 1); }

  // It lacks the figures for the messages that are still in the queue.
  const QueueAccount& account() const { return account_; }

 private:
  void count(QueueExit exit, std::uint64_t messages);

  cluster::Master& master_;
  QueueAccount account_;
};

}  // namespace warren::server
