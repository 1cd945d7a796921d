// How a node with an empty data directory comes to belong to a cluster. It knocks at every node that it reaches. One
// that belongs to a cluster welcomes it; only if every founder knocks too does the first of them found a new one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/consensus/records.hpp"
#include "cluster/consensus/situation.hpp"

namespace warren::cluster {

class Admission {
 public:
  Admission(const ClusterConfig& config, TimePoint now);

  // For a node that is not a member yet.
  void knock(const Situation& situation, const SendMessage& send);
  void on_unfounded_knock(NodeId from, Knock knock) { knocks_[from] = std::move(knock); }
  void on_welcome(const Welcome& welcome, TimePoint now);

  // Why a member has just said that this node cannot be let in, or nothing.
  std::string objection(TimePoint now) const;

  // Whether the member of this node's name has gone on running for longer than it takes to notice a death. Then this
  // node is no replacement for it, and must not take its place when it next restarts.
  bool is_second_of_its_name() const;

  std::optional<Configuration> founding(const Situation& situation) const;
  std::string waiting_for(const Situation& situation, const Origin& origin) const;

  static Welcome welcome(NodeId knocker, const Origin& origin, const Situation& situation);

  // Whom this node dials.
  std::vector<Contact> contacts(const Situation& situation, const Configuration& latest) const;

 private:
  const PeerState* knocker_named(const std::string& name, const Situation& situation) const;

  const ClusterConfig& config_;
  TimePoint started_;
  Knock own_;
  std::map<NodeId, Knock> knocks_;
  std::map<NodeId, std::uint64_t> knocked_on_link_;
  Welcome welcome_;
  TimePoint first_objection_;  // Of the present run of them.
  TimePoint last_objection_;
};

}  // namespace warren::cluster
