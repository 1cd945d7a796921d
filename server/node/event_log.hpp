// Writes the cluster's new events to this node's log, so that each log tells of promotions and holds the audit trail.
// It runs on the consensus thread.
#pragma once

#include <cstdint>

#include "server/catalog/catalog.hpp"

namespace warren::server {

class EventLog {
 public:
  void catch_up(const Catalog& catalog, cluster::Service service);

 private:
  std::uint64_t logged_through_ = 0;
};

}  // namespace warren::server
