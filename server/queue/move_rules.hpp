// What browsing and moving make of a single message: whether a filter lets it through, and where a job sends it.
#pragma once

#include <vector>

#include "cluster/storage/message.hpp"
#include "server/catalog/move_job.hpp"
#include "server/message/envelope.hpp"

namespace warren::server {

struct Catalog;

bool passes(const MessageFilter& filter, const Bytes& payload);

// A stored message, perhaps rewritten, on its way to other queues.
Publication republished(const cluster::Message& message, Bytes payload);

struct Addressed {
  Bytes payload;
  std::vector<QueueId> targets;
};

// Fails with the reason for which the job must stop if the message would reach no queue.
Result<Addressed> address_move(const Catalog& catalog, const MoveJob& job, const Bytes& payload);

}  // namespace warren::server
