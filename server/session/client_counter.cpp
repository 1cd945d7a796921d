#include "server/session/client_counter.hpp"

#include <memory>

#include "base/wire.hpp"

namespace warren::server::session {
namespace {

constexpr const char* count_topic = "census";  // Other releases know it by this name.
constexpr Duration count_timeout = 1s;

}  // namespace

ClientCounter::ClientCounter(NodeRpc& rpc, const cluster::Consensus& consensus, Executor& executor)
    : rpc_(rpc), consensus_(consensus) {
  rpc.serve(count_topic, executor, [this](NodeId from, const std::string& request, const NodeRpc::Answer& answer) {
    if (const auto subject = rpc_.read<Subject>(from, request)) answer(wire::encode(count_here(*subject)));
  });
}

ClientCounter::Entry::Entry(ClientCounter& counter, Subject subject) : counter_(counter), subject_(std::move(subject)) {
  const std::lock_guard lock(counter_.mutex_);
  ++counter_.counts_[subject_];
}

ClientCounter::Entry::~Entry() {
  const std::lock_guard lock(counter_.mutex_);
  if (const auto found = counter_.counts_.find(subject_); --found->second == 0) counter_.counts_.erase(found);
}

std::uint64_t ClientCounter::count_here(const Subject& subject) const {
  const std::lock_guard lock(mutex_);
  const auto found = counts_.find(subject);
  return found == counts_.end() ? 0 : found->second;
}

void ClientCounter::count_everywhere(const Subject& subject, Executor& executor, Completion<std::uint64_t> done) {
  struct Sum {
    std::uint64_t total = 0;
    std::size_t awaited = 1;
    Completion<std::uint64_t> done;

    void add(std::uint64_t count) {
      total += count;
      if (--awaited == 0) done(total);
    }
  };
  const auto sum = std::make_shared<Sum>(Sum{.done = std::move(done)});
  const cluster::ClusterViewPtr view = consensus_.view();
  for (const cluster::MemberView& member : view->members) {
    if (member.id == view->self || !member.reachable) continue;
    ++sum->awaited;
    rpc_.call(member.id, count_topic, wire::encode(subject), count_timeout, executor,
              [&rpc = rpc_, node = member.id, sum](const Result<std::string>& answer) {
                sum->add(answer ? rpc.read<std::uint64_t>(node, *answer).value_or(0) : 0);
              });
  }
  executor.post([sum, here = count_here(subject)] { sum->add(here); });
}

}  // namespace warren::server::session
