#include "server/node/pattern_check.hpp"

#include <fmt/core.h>

#include <memory>

#include "base/pattern.hpp"
#include "base/wire.hpp"

namespace warren::server {
namespace {

constexpr const char* pattern_topic = "patterns";
constexpr Duration pattern_timeout = 3s;

// What is wrong with the first pattern that does not compile, or nothing.
std::string first_pattern_fault(const std::vector<std::string>& patterns) {
  for (const std::string& text : patterns) {
    if (const auto compiled = Pattern::compile(text); !compiled) return compiled.error().message;
  }
  return {};
}

std::vector<cluster::MemberView> members_with_another_library(const cluster::ClusterView& view) {
  std::vector<cluster::MemberView> members;
  const cluster::MemberView* self = view.find(view.self);
  if (!self || !self->release) return members;
  for (const cluster::MemberView& member : view.members) {
    const bool other = member.release && member.release->highest >= feature::decided_commands &&
                       member.release->regex_library != self->release->regex_library;
    if (other && member.reachable) members.push_back(member);
  }
  return members;
}

}  // namespace

PatternCheck::PatternCheck(NodeRpc& rpc, const cluster::Consensus& consensus, Executor& executor)
    : rpc_(rpc), consensus_(consensus) {
  rpc.serve(pattern_topic, executor, [&rpc](NodeId from, const std::string& request, const NodeRpc::Answer& answer) {
    if (const auto patterns = rpc.read<std::vector<std::string>>(from, request)) answer(first_pattern_fault(*patterns));
  });
}

void PatternCheck::run(const std::vector<std::string>& patterns, Executor& home, const Completion<>& done) const {
  const std::vector<cluster::MemberView> members = members_with_another_library(*consensus_.view());
  if (members.empty()) return done({});
  if (std::string fault = first_pattern_fault(patterns); !fault.empty()) {
    return home.post([done, fault = std::move(fault)] { done(Error{ErrorCode::Invalid, fault}); });
  }

  struct Poll {
    std::size_t unanswered;
    Result<> outcome;
  };
  const auto poll = std::make_shared<Poll>(Poll{members.size(), {}});
  for (const cluster::MemberView& member : members) {
    rpc_.call(member.id, pattern_topic, wire::encode(patterns), pattern_timeout, home,
              [poll, member, done](const Result<std::string>& fault) {
                if (fault && !fault->empty()) {
                  poll->outcome = Error{ErrorCode::Invalid, fmt::format("for {}, which has PCRE2 {}, {}", member.name,
                                                                        member.release->regex_library, *fault)};
                }
                if (--poll->unanswered == 0) done(poll->outcome);
              });
  }
}

}  // namespace warren::server
