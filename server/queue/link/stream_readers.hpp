// The consumers that one link has on a stream. It hands each StreamReader what concerns it, gathers their reports for
// the master, and keeps a reader until its deliveries are settled and its position is safe.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "server/queue/link/stream_reader.hpp"

namespace warren::server {

class StreamReaders {
 public:
  struct Link {
    Task flush;  // Asks the link to call take_progress().
    std::function<void(Task done)>
        sync;  // Done when the reports so far are safe on the replicas, or cannot be made so.
  };

  StreamReaders(LinkParts& parts, QueueId id, const QueuePtr& queue, Link link);

  void add(ClientId client, const ConsumerState& consumer);
  StreamReader* find(ConsumerId consumer);
  void stop(ConsumerId consumer);
  void settle(cluster::MessageId delivery, Disposition disposition);

  void on_readable(NodeId master, Epoch epoch, cluster::MessageId through);
  void on_interrupted();

  bool has_progress() const { return !changed_.empty(); }
  std::vector<StreamProgress> take_progress();
  bool empty() const { return readers_.empty(); }

 private:
  void retire_if_finished(Epoch number, const StreamReader& reader);
  void retire();
  void wake_all();
  void wake_some();

  LinkParts& parts_;
  StreamView stream_;
  Link link_;
  std::map<Epoch, StreamReader> readers_;  // By the number that each puts in the ids of its deliveries.
  std::map<ConsumerId, Epoch> running_;
  Epoch last_number_;
  std::vector<Epoch> changed_;
  std::vector<Epoch> finished_;
  std::size_t unwoken_ = 0;  // So many of those after `woken_last_` have not heard that there is more to read.
  Epoch woken_last_;
  Timer next_wakes_;
  Deferred retire_;  // A reader may finish inside one of its own calls, so it is destroyed later.
};

}  // namespace warren::server
