// Which of an event loop's queues have asked which node's replicas for something, such as to open a stream.
//
// A master whose request is unanswered keeps a timer running. A node that has just returned answers nothing until it
// has the catalog, and the timers of a hundred thousand masters would leave the loop no time for its clients. So idle
// masters are held back while many requests are unanswered.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "base/ids.hpp"
#include "base/time.hpp"
#include "cluster/consensus/cluster_view.hpp"

namespace warren::server {

class MirrorRequests {
 public:
  // A node that never answers must not keep the idle masters from all other news for ever.
  static constexpr Duration longest_hold = 5s;

  explicit MirrorRequests(std::size_t most_unanswered) : most_unanswered_(most_unanswered) {}

  void on_request(NodeId peer, QueueId queue);
  void on_answer(NodeId peer, QueueId queue);
  void forget(QueueId queue);

  // The queues that have asked this peer since the last call, in order of id. A reset of the connection concerns no
  // others.
  std::vector<QueueId> on_connection_reset(NodeId peer);

  // Whether more masters may begin to ask now.
  bool have_room(const cluster::ClusterView& view, TimePoint now);

 private:
  struct Peer {
    boost::unordered_flat_set<QueueId> asked;
    boost::unordered_flat_set<QueueId> unanswered;
  };

  std::size_t most_unanswered_;
  std::map<NodeId, Peer> peers_;
  std::optional<TimePoint> full_since_;
};

}  // namespace warren::server
