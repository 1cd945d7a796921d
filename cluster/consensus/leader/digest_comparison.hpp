// The leader's comparison of the members' applied states. At each heartbeat it names an index of the log, and each
// member reports its digest there. The digest that a majority of the voters has is the right one, even if the leader's
// own is another. Only when every voter has answered and there is no majority does the leader's count.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "cluster/consensus/consensus_context.hpp"

namespace warren::cluster {

class DigestComparison {
 public:
  enum class Finding : std::uint8_t { Unknown, Agrees, Differs };

  // Begins a round at the leader's own applied index.
  void open_round(const IndexedDigest& own, const ConsensusContext& context);
  void on_report(Incarnation from, const IndexedDigest& digest, const ConsensusContext& context);

  // The log index of the latest round, or zero before the first.
  LogIndex index() const { return rounds_.empty() ? 0 : rounds_.rbegin()->first; }

  Finding finding(const MemberRecord& record) const;

  // Whether the member is out of service for its digest. Below level 2 none is: a difference only holds the level back.
  bool is_barred(const MemberRecord& record) const { return binding_ && finding(record) == Finding::Differs; }

  // For people: why the member may not serve. Empty if it may, or if it has merely not been compared yet.
  std::string objection(const MemberRecord& record) const;

 private:
  struct Report {
    BootId boot;
    std::uint64_t digest = 0;
  };
  using Round = std::map<NodeId, Report>;

  struct Outcome {
    BootId boot;
    LogIndex index = 0;
    Finding finding = Finding::Unknown;
  };

  static std::optional<std::uint64_t> right_digest(const Round& round, const ConsensusContext& context);

  std::map<LogIndex, Round> rounds_;
  std::map<NodeId, Outcome> outcomes_;
  bool binding_ = false;
  int disputed_rounds_ = 0;  // For how many the digests have differed, with too few members up to say which is right.
};

}  // namespace warren::cluster
