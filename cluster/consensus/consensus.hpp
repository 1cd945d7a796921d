// The one Raft group, as the rest of the node uses it. Any thread may call it. Completions run on the consensus thread,
// so a caller must post them back to its own executor.
#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"
#include "cluster/consensus/cluster_view.hpp"

namespace warren::cluster {

enum class AnswerWhen {
  AppliedHere,        // Enough for commands that a queue's epoch protects from nodes that have not applied them yet.
  AppliedEverywhere,  // Once every lease holder has applied it, so that every serving node acts on it.
  // The same, but without waiting for a dead node's lease to end. A node behind a firewall that resets connections also
  // passes for dead, so this is only for a command that puts back what such a node's catalog still shows.
  AppliedOnLiving,
};

// Whether a request goes ahead although messages would be lost.
enum class OnLoss : std::uint8_t { Refuse, Accept };

class Consensus {
 public:
  virtual ~Consensus() = default;

  // Applies the command at most once, through any change of leader, and gives the state machine's result. Fails with
  // Unavailable after some seconds without a majority; the command may then still be applied.
  virtual void submit(std::string command, AnswerWhen when, Completion<std::string> done) = 0;

  virtual ClusterViewPtr view() const = 0;

  // Whether this node holds a lease and reaches a majority. Cheap. It compares `now` with the end of the lease, so it
  // is right even just after the process was frozen, when the view is still out of date.
  virtual bool serving(TimePoint now) const = 0;

  virtual void set_draining(NodeId node, bool draining, Completion<> done) = 0;
  virtual void remove_member(NodeId node, OnLoss on_loss, Completion<> done) = 0;

  // While the message store is stuck or has failed, this node is not available.
  virtual void report_store_trouble(bool troubled) = 0;

  // Tells the others that the data directory has reached this generation, a number that only rises. If the node is next
  // started on a directory with a lower one, they say so, and it refuses to run.
  virtual void report_generation(std::uint64_t generation) = 0;

  // Tells the others that this node is stopping, and passes the Raft leadership on if it has it.
  virtual void prepare_to_stop(Completion<> done) = 0;
};

}  // namespace warren::cluster
