// The rules of browsing and moving for a single message: whether it matches a filter, and where a job sends it.
#pragma once

#include <vector>

#include "cluster/storage/message.hpp"
#include "server/catalog/move_job.hpp"
#include "server/message/envelope.hpp"

namespace warren::server {

struct Catalog;

bool matches_filter(const MessageFilter& filter, const Bytes& payload);

// Prepares a stored message for publishing to other queues, with a payload that may have been rewritten.
Publication republished(const cluster::Message& message, Bytes payload);

struct RoutedMessage {
  Bytes payload;
  std::vector<QueueId> targets;
};

// If the message would reach no queue, the error says why it must stay.
Result<RoutedMessage> route_move(const Catalog& catalog, const MoveJob& job, const Bytes& payload);

}  // namespace warren::server
