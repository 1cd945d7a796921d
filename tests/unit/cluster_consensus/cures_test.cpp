// One scenario for each defect of libraft that RaftCore cures, numbered as in docs/consensus.md.
#include <doctest/doctest.h>

#include <deque>
#include <functional>
#include <set>

#include "cluster/consensus/raft/raft_core.hpp"

namespace warren::cluster {
namespace {

constexpr NodeId one(1), two(2), three(3), four(4), five(5);

Configuration voters_up_to(std::uint64_t last) {
  Configuration configuration;
  for (std::uint64_t id = 1; id <= last; ++id) configuration.servers.push_back({NodeId(id), "n", {}, true});
  return configuration;
}

LogEntry command_in(std::uint64_t term) { return {Term(term), Bytes::copy_of("command")}; }

RaftState founded_by(std::uint64_t voters) { return {.term = Term(1), .log = {{Term(1), voters_up_to(voters)}}}; }

// Cores that exchange messages at once, unless the filter drops them.
class Cores {
 public:
  explicit Cores(std::uint64_t voters) {
    for (std::uint64_t id = 1; id <= voters; ++id) start(NodeId(id), founded_by(voters));
  }

  std::function<bool(NodeId from, NodeId to)> passes = [](NodeId, NodeId) { return true; };
  TimePoint now;

  RaftCore& operator[](NodeId id) { return *cores_.at(id); }

  void start(NodeId id, RaftState state) {
    cores_[id] = std::make_unique<RaftCore>(RaftCore::Settings{id, id.value(), 100ms, 1s, 4}, std::move(state), now);
  }
  void stop(NodeId id) { cores_.erase(id); }
  void isolate(NodeId id) {
    passes = [id](NodeId from, NodeId to) { return from != id && to != id; };
  }

  void elect(NodeId id) {
    (*this)[id].campaign(now);
    deliver();
    REQUIRE((*this)[id].established());
  }
  void write(NodeId leader, int count = 1) {
    for (int i = 0; i < count; ++i) {
      now += 1ms;
      REQUIRE((*this)[leader].append(Bytes::copy_of("command"), now));
      deliver();
    }
  }
  void run_for(Duration span) {
    for (const TimePoint end = now + span; now < end;) {
      now += 100ms;
      for (auto& [id, core] : cores_) core->tick(now);
      deliver();
    }
  }
  void deliver() {
    for (bool busy = true; std::exchange(busy, false);) {
      for (auto& [from, core] : cores_) {
        for (auto& [to, message] : sent_by(from)) {
          busy = true;
          if (passes(from, to) && cores_.contains(to)) (*this)[to].receive(from, std::move(message), now);
        }
      }
    }
  }

  RaftOutput::Messages sent_by(NodeId id) {
    RaftOutput output = (*this)[id].take_output();
    std::ranges::move(output.after_sync, std::back_inserter(output.before_sync));
    return output.before_sync;
  }

  // Whom the library takes for the other voters.
  std::set<NodeId> canvassed_by(NodeId id) {
    sent_by(id);
    (*this)[id].campaign(now);
    std::set<NodeId> asked;
    for (const auto& [to, message] : sent_by(id)) asked.insert(to);
    return asked;
  }

  LogIndex applied(NodeId id) { return (*this)[id].state().applied.position.index; }

 private:
  std::map<NodeId, std::unique_ptr<RaftCore>> cores_;
};

RaftMessage append_in(std::uint64_t term, LogPosition previous, std::vector<LogEntry> entries) {
  return {Term(term), AppendRequest{previous, 1, std::move(entries)}};
}

}  // namespace

TEST_CASE("cure 1: a configuration in the middle of a batch is rolled back when it is overwritten") {
  Cores cores(3);
  cores[one].receive(two, append_in(2, {Term(1), 1}, {command_in(2), {Term(2), voters_up_to(4)}}), cores.now);
  cores[one].receive(three, append_in(3, {Term(2), 2}, {command_in(3)}), cores.now);

  CHECK(cores.canvassed_by(one) == std::set{two, three});
}

TEST_CASE("cure 2: of two unapplied configurations, a rollback undoes only the second") {
  Cores cores(3);
  cores[one].receive(two, append_in(2, {Term(1), 1}, {{Term(2), voters_up_to(4)}, {Term(2), voters_up_to(5)}}),
                     cores.now);
  cores[one].receive(three, append_in(3, {Term(2), 2}, {command_in(3)}), cores.now);

  const std::set<NodeId> asked = cores.canvassed_by(one);
  CHECK(asked.contains(four));
  CHECK_FALSE(asked.contains(five));
}

TEST_CASE("cure 3: the reply to a request of an old term acknowledges nothing") {
  Cores cores(3);
  cores.elect(one);
  cores.write(one, 3);

  cores[two].receive(one, {Term(1), RaftSnapshot{{{Term(1), 1}, voters_up_to(3), 1}, {}}}, cores.now);
  cores[two].receive(one, append_in(1, {Term(1), 1}, {command_in(1)}), cores.now);

  const auto replies = cores.sent_by(two);
  REQUIRE(replies.size() == 2);
  for (const auto& [to, message] : replies) {
    CHECK(message.term == cores[two].state().term);
    CHECK(std::get<AppendReply>(message.body).last_index == 0);
    CHECK(std::get<AppendReply>(message.body).rejected == 0);
  }
}

TEST_CASE("cure 4: entries from the start of the log leave a compacted follower whole") {
  Cores cores(3);
  cores.elect(one);
  cores.write(one, 10);
  REQUIRE(cores[two].compact());
  const RaftState& leader = cores[one].state();

  cores[two].receive(one, {leader.term, AppendRequest{{}, 1, {leader.at(1), leader.at(2)}}}, cores.now);
  cores.write(one);

  CHECK(cores[two].state().last() == leader.last());
  CHECK(cores.applied(two) == leader.last_index());
}

TEST_CASE("cure 5: a late rejection does not take a follower's progress back") {
  Cores cores(3);
  cores.elect(one);
  cores.write(one, 5);
  const LogIndex match = cores[one].match_index(two);
  cores.isolate(two);
  cores.run_for(300ms);  // It is being probed now.

  cores[one].receive(two, {cores[one].state().term, AppendReply{match, 1}}, cores.now);
  cores.now += 1ms;
  REQUIRE(cores[one].append(Bytes::copy_of("command"), cores.now));

  int sent = 0;
  for (const auto& [to, message] : cores.sent_by(one)) {
    if (to != two) continue;
    ++sent;
    CHECK(std::get<AppendRequest>(message.body).previous.index == match);
  }
  CHECK(sent == 1);
}

TEST_CASE("cure 6: a node that has not learnt of its promotion still votes") {
  Cores cores(1);
  cores.start(two, {});
  Configuration next = voters_up_to(2);
  next.servers[1].voter = false;
  REQUIRE(cores[one].reconfigure(next, cores.now));
  cores.run_for(500ms);
  cores.isolate(two);
  REQUIRE(cores[one].reconfigure(voters_up_to(2), cores.now));
  cores.run_for(3s);
  REQUIRE_FALSE(cores[one].leading());

  cores.isolate({});
  cores.run_for(5s);

  CHECK(cores[one].established());
}

TEST_CASE("cure 7: two survivors elect although one has the higher term and the other the longer log") {
  Cores cores(3);
  cores.elect(one);
  cores.isolate(three);
  cores.write(one);
  cores.stop(one);
  RaftState ahead_in_term = cores[three].state();
  ahead_in_term.term = ahead_in_term.term.next();
  cores.start(three, ahead_in_term);
  cores.isolate({});

  SUBCASE("by one term") {}
  SUBCASE("by two terms") {
    ahead_in_term.term = ahead_in_term.term.next();
    cores.start(three, ahead_in_term);
  }
  cores.run_for(10s);

  CHECK(cores[two].established());
}

TEST_CASE("cure 8: a leader never removes itself, and a sole voter sends nothing that it has not synced") {
  Cores cores(1);
  cores.start(two, {});
  Configuration next = voters_up_to(2);
  next.servers[1].voter = false;
  REQUIRE(cores[one].reconfigure(next, cores.now));
  cores.run_for(500ms);

  REQUIRE(cores[one].append(Bytes::copy_of("command"), cores.now));
  const RaftOutput output = cores[one].take_output();
  CHECK(output.before_sync.empty());
  CHECK_FALSE(output.after_sync.empty());

  next = voters_up_to(2);
  next.servers[0].voter = false;
  CHECK_FALSE(cores[one].reconfigure(next, cores.now));
  next.servers.erase(next.servers.begin());
  CHECK_FALSE(cores[one].reconfigure(next, cores.now));
}

TEST_CASE("cure 9: a member without a vote is sent the log, and is quiet when it hears no leader") {
  Cores cores(3);
  cores.elect(one);
  Configuration next = voters_up_to(3);
  next.servers[2].voter = false;
  REQUIRE(cores[one].reconfigure(next, cores.now));
  cores.write(one, 2);
  CHECK(cores.applied(three) == cores.applied(one));

  for (int i = 0; i < 50; ++i) cores[three].tick(cores.now += 100ms);
  CHECK(cores.sent_by(three).empty());
}

TEST_CASE("cure 10: a vote that reaches a node which is no candidate changes nothing") {
  Cores cores(3);
  cores.elect(one);
  const Term term = cores[one].state().term;

  for (const NodeId id : {one, two}) {
    for (const bool pre_vote : {false, true})
      cores[id].receive(three, {term.next(), VoteReply{true, pre_vote}}, cores.now);
    CHECK(cores[id].state().term == term);
    CHECK(cores[id].leader() == one);
  }
}

TEST_CASE("cure 11: leadership passes only to a node that has the whole log") {
  Cores cores(3);
  cores.elect(one);
  cores.isolate(three);
  cores.write(one);

  CHECK_FALSE(cores[one].transfer_to(three, cores.now));
  cores.write(one);
  CHECK(cores[one].transfer_to(two, cores.now));
  cores.deliver();
  CHECK(cores[two].established());
}

TEST_CASE("cure 12: a leader commits an entry of its own term before it changes the membership") {
  Cores cores(3);
  cores[one].campaign(cores.now);
  cores.passes = [&](NodeId, NodeId) { return !cores[one].leading(); };
  cores.deliver();
  REQUIRE(cores[one].leading());
  CHECK(cores[one].state().last().term == cores[one].state().term);
  CHECK_FALSE(cores[one].reconfigure(voters_up_to(4), cores.now));

  cores.isolate({});
  cores.run_for(300ms);
  CHECK(cores[one].reconfigure(voters_up_to(4), cores.now));
}

TEST_CASE("cure 13: a write after two ticks close together does not wait for a third") {
  Cores cores(3);
  cores.elect(one);
  cores.run_for(300ms);
  for (int i = 0; i < 3; ++i) cores[one].tick(cores.now += 1ms);
  cores.sent_by(one);

  cores.write(one);

  for (const NodeId id : {one, two, three}) CHECK(cores.applied(id) == cores[one].state().last_index());
}

TEST_CASE("messages that would corrupt the library are dropped") {
  Cores cores(3);
  cores.elect(one);
  const RaftState& follower = cores[two].state();
  const LogPosition last = follower.last();
  const std::uint64_t term = follower.term.value();
  Configuration repeated = voters_up_to(3);
  repeated.servers.push_back(repeated.servers[0]);

  for (const LogEntry& entry :
       {command_in(0), command_in(term + 1), LogEntry{Term(term), repeated}, LogEntry{Term(term), Configuration{}}}) {
    cores[two].receive(one, append_in(term, last, {entry}), cores.now);
  }
  cores[two].receive({}, append_in(term, last, {command_in(term)}), cores.now);
  cores[one].receive(two, append_in(term, last, {command_in(term)}), cores.now);

  CHECK(follower.last() == last);
  CHECK(cores[one].state().last() == last);
  CHECK(cores[one].established());
}

}  // namespace warren::cluster
