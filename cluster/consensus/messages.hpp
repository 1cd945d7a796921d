// What the consensus threads of two nodes say to each other, and what an entry of the log holds.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cluster/consensus/raft/raft_types.hpp"
#include "cluster/peers/peer_state.hpp"

namespace warren::cluster {

// A compare-and-set, so that a late announcement from an earlier boot cannot undo a later one's.
struct AnnounceBoot {
  BootId previous;
  ReplicaId store;
  Address address;

  void fields(auto& visit) { visit(previous, store, address); }
};

struct SetDraining {
  NodeId node;
  bool draining = false;

  void fields(auto& visit) { visit(node, draining); }
};

struct AskToLeave {
  NodeId node;
  bool unless_lossy = false;  // Refuse if messages would be lost with it.

  void fields(auto& visit) {
    visit(node);
    visit.added(level_2, "unless_lossy", unless_lossy);
  }
};

// A log entry holds a vector of these. One may be in the log many times, and is applied once.
struct Proposal {
  using Body = std::variant<Bytes, AnnounceBoot, SetDraining, AskToLeave>;

  NodeId node;
  BootId boot;
  std::uint64_t sequence = 0;
  std::uint64_t oldest_wanted = 0;  // Its node has given up on those before this one.
  WallTime time;
  Body body;

  void fields(auto& visit) { visit(node, boot, sequence, oldest_wanted, time, body); }

  std::size_t size_bytes() const {
    const Bytes* command = std::get_if<Bytes>(&body);
    return sizeof(Proposal) + (command ? command->size() : 0);
  }
};

// A message or an entry takes no more proposals once it has this much.
inline constexpr std::size_t proposal_batch_bytes = std::size_t{1024} * 1024;

struct Forward {
  std::vector<Proposal> proposals;

  void fields(auto& visit) { visit(proposals); }
};

struct Incarnation {
  NodeId node;
  BootId boot;

  bool operator==(const Incarnation&) const = default;
  void fields(auto& visit) { visit(node, boot); }
};

// From the leader. Each time below is read only on the node whose clock gave it.
struct LeaseUpdate {
  Term term;
  TimePoint stamp;
  bool wants_report = false;
  std::vector<Incarnation> available;
  LogIndex applied_everywhere = 0;
  TimePoint lease_end;        // On the receiver's clock. Zero: none is granted.
  LogIndex lease_needs = 0;   // The lease counts once the receiver has applied this much.
  LogIndex acknowledged = 0;  // How much of the log the receiver has told this leader that its disk holds.
  LogIndex compare_at = 0;    // The receiver is to report its digest at this index.
  std::string objection;      // Why it gets no lease, for people, if that has to do with its digest.

  void fields(auto& visit) {
    visit(term, stamp, wants_report, available, applied_everywhere, lease_end, lease_needs);
    visit.added(level_2, "acknowledged", acknowledged);
    visit.added(level_2, "compare_at", compare_at);
    visit.added(level_2, "objection", objection);
  }
};

// The StateDigest of a member that had applied the log up to `index`.
struct IndexedDigest {
  LogIndex index = 0;
  std::uint64_t value = 0;

  void fields(auto& visit) { visit(index, value); }
};

// To the leader.
struct ApplyReport {
  Term term;
  BootId boot;
  TimePoint stamp;
  TimePoint update_stamp;  // Of the latest lease update: the sender still followed this leader after that moment.
  LogIndex applied = 0;
  LogIndex awaited = 0;  // It wants to hear as soon as this much is applied everywhere.
  std::optional<IndexedDigest> digest;

  void fields(auto& visit) {
    visit(term, boot, stamp, update_stamp, applied, awaited);
    visit.added(level_2, "digest", digest);
  }
};

struct LeaderLost {
  LogPosition last;

  void fields(auto& visit) { visit(last); }
};

// From a node that is not a member yet.
struct JoinRequest {
  std::vector<std::string> founders;  // Sorted. Empty if it will only join.

  void fields(auto& visit) { visit(founders); }
};

struct JoinReply {
  Configuration founding;
  std::vector<Contact> members;
  std::string objection;  // Why the applicant cannot be let in just now.

  void fields(auto& visit) { visit(founding, members, objection); }
};

// To a node that has been removed, which the log no longer reaches.
struct RemovalNotice {};

// From the leader, to a member whose applied state differs from the majority's.
struct Refill {
  static constexpr FeatureLevel since = level_2;

  Term term;
  RaftSnapshot snapshot;

  void fields(auto& visit) { visit(term, snapshot); }
};

using ConsensusMessage = std::variant<RaftMessage, Forward, LeaseUpdate, ApplyReport, LeaderLost, JoinRequest,
                                      JoinReply, RemovalNotice, Refill>;

// A connection may be older than its ends' cluster ids, so each message names one.
struct AddressedMessage {
  ClusterId cluster;
  ConsensusMessage message;

  void fields(auto& visit) { visit(cluster, message); }
};

using SendMessage = std::function<void(NodeId to, ConsensusMessage message)>;

}  // namespace warren::cluster
