// Raft's log and messages as plain values, free of the library that acts on them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/feature_level.hpp"
#include "base/ids.hpp"
#include "base/network.hpp"

namespace warren::cluster {

using Term = Tagged<struct TermTag>;
using LogIndex = std::uint64_t;

// Ordered as Raft orders logs in an election.
struct LogPosition {
  Term term;
  LogIndex index = 0;

  auto operator<=>(const LogPosition&) const = default;
  void fields(auto& visit) { visit(term, index); }
};

struct Server {
  NodeId id;
  std::string name;
  Address address;  // Its address when it joined.
  bool voter = false;

  bool operator==(const Server&) const = default;
  void fields(auto& visit) { visit(id, name, address, voter); }
};

// Who the members are, and the cluster's feature level. The two change by the same kind of entry, one change at a time,
// so a node that is too old cannot slip in while the level rises.
struct Configuration {
  WallTime time;
  std::vector<Server> servers;
  FeatureLevel raised_to;  // Zero at level 1, whose configurations have no such field.

  // Former servers whose data directory may yet return, oldest first: another directory took their name while they were
  // away. They have no part in Raft, but the messages that only they hold are not written off.
  std::vector<NodeId> displaced;

  bool operator==(const Configuration&) const = default;
  void fields(auto& visit) {
    visit(time, servers);
    visit.added(level_2, "level", raised_to);
    visit.added(level_2, "displaced", displaced);
  }

  FeatureLevel level() const { return std::max(level_1, raised_to); }
  void set_level(FeatureLevel level) { raised_to = level == level_1 ? FeatureLevel() : level; }

  const Server* find(NodeId id) const {
    const auto found = std::ranges::find(servers, id, &Server::id);
    return found == servers.end() ? nullptr : &*found;
  }
  bool displaces(NodeId id) const { return std::ranges::count(displaced, id) > 0; }
  Configuration without(NodeId id) const {
    Configuration rest = *this;
    std::erase(rest.displaced, id);
    std::erase_if(rest.servers, [id](const Server& server) { return server.id == id; });
    return rest;
  }
  std::size_t voters() const { return static_cast<std::size_t>(std::ranges::count(servers, true, &Server::voter)); }
  bool has_majority(const auto& counts) const {
    const auto counted =
        std::ranges::count_if(servers, [&](const Server& each) { return each.voter && counts(each.id); });
    return 2 * static_cast<std::size_t>(counted) > voters();
  }
};

// A leader's first entry. Once it is applied, so is all that earlier leaders committed.
struct Barrier {
  bool operator==(const Barrier&) const = default;
};

struct LogEntry {
  using Content = std::variant<Barrier, Bytes, Configuration>;

  Term term;
  Content content;

  bool operator==(const LogEntry&) const = default;
  void fields(auto& visit) { visit(term, content); }

  const Configuration* configuration() const { return std::get_if<Configuration>(&content); }
  std::size_t size_bytes() const {
    const Bytes* commands = std::get_if<Bytes>(&content);
    return commands ? commands->size() : 0;
  }
};

// How far the log has been applied. With the applied state it makes a snapshot.
struct AppliedMark {
  LogPosition position;
  Configuration configuration;
  LogIndex configuration_index = 0;

  // The first entry of each of the latest terms. They outlast the entries themselves, so that a member which is sent a
  // snapshot can still tell whether it continues the log that the member has applied.
  static constexpr std::size_t most_term_starts = 128;
  std::vector<LogPosition> term_starts;

  void fields(auto& visit) {
    visit(position, configuration, configuration_index);
    visit.added(level_2, "term_starts", term_starts);
  }

  void advance(const LogEntry& entry) {
    if (entry.term != position.term && configuration.level() >= feature::directory_proofs) {
      if (term_starts.size() >= most_term_starts) term_starts.erase(term_starts.begin());
      term_starts.push_back({entry.term, position.index + 1});
    }
    position = {entry.term, position.index + 1};
    if (const Configuration* changed = entry.configuration()) {
      configuration = *changed;
      configuration_index = position.index;
    }
  }
};

// All of Raft that survives a restart.
struct RaftState {
  Term term;
  NodeId vote;
  LogIndex first_index = 1;
  std::deque<LogEntry> log;
  AppliedMark applied;

  LogIndex last_index() const { return first_index + log.size() - 1; }
  const LogEntry& at(LogIndex index) const { return log.at(index - first_index); }

  // The term of that entry, or zero if it is past the end of the log or has been compacted away.
  Term term_at(LogIndex index) const {
    if (index == applied.position.index) return applied.position.term;
    return index >= first_index && index <= last_index() ? at(index).term : Term();
  }
  LogPosition last() const { return {term_at(last_index()), last_index()}; }

  // The index of the latest configuration entry up to `end`, committed or not.
  LogIndex configuration_index(LogIndex end) const {
    for (LogIndex index = end; index > applied.position.index; --index) {
      if (at(index).configuration()) return index;
    }
    return applied.configuration_index;
  }
  const Configuration& configuration() const {
    const LogIndex index = configuration_index(last_index());
    return index > applied.position.index ? *at(index).configuration() : applied.configuration;
  }
};

struct VoteRequest {
  LogPosition last;
  bool pre_vote = false;
  bool disrupt_leader = false;

  void fields(auto& visit) { visit(last, pre_vote, disrupt_leader); }
};

struct VoteReply {
  bool granted = false;
  bool pre_vote = false;

  void fields(auto& visit) { visit(granted, pre_vote); }
};

struct AppendRequest {
  LogPosition previous;
  LogIndex commit = 0;
  std::vector<LogEntry> entries;

  void fields(auto& visit) { visit(previous, commit, entries); }
};

struct AppendReply {
  LogIndex rejected = 0;
  LogIndex last_index = 0;
  std::uint16_t features = 0;

  void fields(auto& visit) { visit(rejected, last_index, features); }
};

struct RaftSnapshot {
  AppliedMark mark;
  Bytes state;

  void fields(auto& visit) { visit(mark, state); }
};

struct TimeoutNow {
  LogPosition last;

  void fields(auto& visit) { visit(last); }
};

struct RaftMessage {
  Term term;
  std::variant<VoteRequest, VoteReply, AppendRequest, AppendReply, RaftSnapshot, TimeoutNow> body;
  std::uint8_t version = 0;  // The library's own, for this kind of message.

  void fields(auto& visit) { visit(term, body, version); }
};

}  // namespace warren::cluster
