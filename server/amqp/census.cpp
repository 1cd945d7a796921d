#include "server/amqp/census.hpp"

#include <memory>

#include "base/wire.hpp"

namespace warren::server::amqp {
namespace {

constexpr const char* census_topic = "census";
constexpr Duration census_timeout = 1s;

}  // namespace

Census::Census(Calls& calls, const cluster::Consensus& consensus, Executor& executor)
    : calls_(calls), consensus_(consensus) {
  calls.serve(census_topic, executor, [this](NodeId, const std::string& request, const Calls::Answer& answer) {
    const auto subject = wire::decode<Subject>(request);
    answer(wire::encode(subject ? count_here(*subject) : 0));
  });
}

Census::Entry::Entry(Census& census, Subject subject) : census_(census), subject_(std::move(subject)) {
  const std::lock_guard lock(census_.mutex_);
  ++census_.counts_[subject_];
}

Census::Entry::~Entry() {
  const std::lock_guard lock(census_.mutex_);
  if (const auto found = census_.counts_.find(subject_); --found->second == 0) census_.counts_.erase(found);
}

std::uint64_t Census::count_here(const Subject& subject) const {
  const std::lock_guard lock(mutex_);
  const auto found = counts_.find(subject);
  return found == counts_.end() ? 0 : found->second;
}

void Census::count_everywhere(const Subject& subject, Executor& executor, Completion<std::uint64_t> done) {
  struct Poll {
    std::uint64_t total = 0;
    std::size_t awaited = 1;
    Completion<std::uint64_t> done;

    void add(std::uint64_t count) {
      total += count;
      if (--awaited == 0) done(total);
    }
  };
  const auto poll = std::make_shared<Poll>(Poll{.done = std::move(done)});
  const cluster::ClusterViewPtr view = consensus_.view();
  for (const cluster::MemberView& member : view->members) {
    if (member.id == view->self || !member.reachable) continue;
    ++poll->awaited;
    calls_.call(member.id, census_topic, wire::encode(subject), census_timeout, executor,
                [poll](const Result<std::string>& answer) {
                  poll->add(answer ? wire::decode<std::uint64_t>(*answer).value_or(0) : 0);
                });
  }
  executor.post([poll, here = count_here(subject)] { poll->add(here); });
}

}  // namespace warren::server::amqp
