// Records in the history that a member went down, and that it came back without a restart. The catalog cannot see
// either for itself. It compares the leader's view with the history, so a new leader neither repeats nor misses one.
#pragma once

#include <optional>

#include "base/executor.hpp"
#include "cluster/consensus/cluster_view.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::server {

class OutageEvents {
 public:
  OutageEvents(Executor& executor, Metadata& metadata, const cluster::Consensus& consensus)
      : executor_(executor), metadata_(metadata), consensus_(consensus), retry_timer_(executor) {}

  // Call it on the executor when the view has changed. It acts only on the Raft leader.
  void review();

 private:
  std::optional<RecordEvent> next_event(const cluster::ClusterView& view) const;

  Executor& executor_;
  Metadata& metadata_;
  const cluster::Consensus& consensus_;
  bool submitting_ = false;
  Timer retry_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::server
