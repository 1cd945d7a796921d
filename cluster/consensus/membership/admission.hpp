// How a node with an empty data directory comes to belong to a cluster. It sends a join request to every node that it
// reaches, and any that belongs to a cluster replies. Only if every founder is asking to join too does the first of
// them, by name, found a new cluster.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/consensus/consensus_context.hpp"
#include "cluster/consensus/store/raft_tables.hpp"

namespace warren::cluster {

class Admission {
 public:
  Admission(const ClusterConfig& config, TimePoint now);

  // Sends join requests to the reachable nodes. Called while this node is not a member.
  void join_request(const ConsensusContext& context, const SendMessage& send);
  void on_founder_request(NodeId from, JoinRequest join_request) { requests_[from] = std::move(join_request); }
  void on_reply(const JoinReply& reply, TimePoint now);

  // Why a member has just said that this node cannot be let in, or nothing.
  std::string objection(TimePoint now) const;

  // Whether a member with this node's name has kept running for longer than it takes to notice a death. If so, this
  // node is a duplicate rather than a replacement, and must not take that member's place when it next restarts.
  bool is_second_of_its_name() const;

  std::optional<Configuration> founding(const ConsensusContext& context) const;
  std::string waiting_for(const ConsensusContext& context, const LocalState& local) const;

  static JoinReply reply(NodeId applicant, const LocalState& local, const ConsensusContext& context);
  static JoinReply reply_to_displaced(NodeId node, const LocalState& local, const ConsensusContext& context);

  // The latest entry of the log at which a member has said that this node was displaced, or zero.
  LogIndex displaced_by() const { return reply_.displaced_by; }

  // Whom this node dials.
  std::vector<Contact> contacts(const ConsensusContext& context, const Configuration& latest) const;

 private:
  const PeerState* applicant_named(const std::string& name, const ConsensusContext& context) const;

  const ClusterConfig& config_;
  TimePoint started_;
  JoinRequest own_;
  std::map<NodeId, JoinRequest> requests_;
  std::map<NodeId, std::uint64_t> asked_on_connection_;
  JoinReply reply_;
  TimePoint first_objection_;  // When the present unbroken run of objections began.
  TimePoint last_objection_;
};

}  // namespace warren::cluster
