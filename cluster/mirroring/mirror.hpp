// A replica that follows the master of one epoch. It is destroyed when the epoch changes, and with it go the echoes
// that it still owed: that is what stops a deposed master from committing.
#pragma once

#include <string>
#include <vector>

#include "cluster/mirroring/surroundings.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

class Mirror {
 public:
  Mirror(Surroundings& surroundings, QueueId queue, Replica& replica, const Placement& placement);

  // The caller holds these two back until it has applied the version in them.
  void on(const Greeting& greeting);
  void on(const HoldingRequest& request);

  void on(const ReadRequest& request);
  void on(Batch batch);
  void on_secured();

  // The replica has lost messages, so the master's picture of it is wrong.
  void break_stream();

  Epoch epoch() const { return epoch_; }
  const std::string& memo() const { return memo_; }

 private:
  struct OwedEcho {
    WriteMark mark;
    Position position;
  };

  bool set_aside_first(const IdRanges& removed);

  Surroundings& surroundings_;
  QueueId queue_;
  Replica& replica_;
  NodeId master_;
  Epoch epoch_;
  StreamId stream_;
  bool open_ = false;
  bool first_batch_ = false;
  WriteMark last_mark_;
  std::vector<OwedEcho> owed_;
  std::string memo_;

  Epoch forfeited_before_;  // The queue has gone on without the messages of earlier epochs that only this copy holds.
  bool setting_aside_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
