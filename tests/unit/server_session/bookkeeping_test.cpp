#include <doctest/doctest.h>

#include <map>
#include <set>

#include "base/random.hpp"
#include "server/session/consuming/unacked_deliveries.hpp"
#include "server/session/publishing/confirm_tracker.hpp"

namespace warren::server::session {
namespace {

TEST_CASE("a batch of answers makes one confirm") {
  ConfirmTracker ledger;
  ledger.add(0, 10);
  ledger.start_confirming();
  for (int i = 0; i < 100; ++i) ledger.answer(ledger.add(1, 10), PublishOutcome::Committed);
  CHECK(ledger.take_confirms() == std::vector<Confirm>{{100, true, PublishOutcome::Committed, 100}});
  CHECK(ledger.bytes() == 0);
}

// What a client would make of the confirms.
void note_confirms(ConfirmTracker& ledger, std::map<std::uint64_t, PublishOutcome>& told) {
  for (const Confirm& confirm : ledger.take_confirms()) {
    REQUIRE_FALSE(told.contains(confirm.tag));
    for (std::uint64_t tag = confirm.multiple ? 1 : confirm.tag; tag <= confirm.tag; ++tag) {
      told.emplace(tag, confirm.outcome);
    }
  }
}

TEST_CASE("in whatever order queues answer, each publish is confirmed once, rightly and without delay") {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    ConfirmTracker ledger;
    ledger.start_confirming();
    std::vector<std::uint64_t> awaited;
    std::map<std::uint64_t, PublishOutcome> outcomes;
    std::map<std::uint64_t, PublishOutcome> told;
    while (outcomes.size() < 60) {
      const std::size_t queues = random.below(3);
      const std::uint64_t token = ledger.add(queues, 1);
      awaited.insert(awaited.end(), queues, token);
      outcomes[token] = PublishOutcome::Committed;
    }
    while (!awaited.empty()) {
      std::swap(awaited[random.below(awaited.size())], awaited.back());
      const auto outcome = random.one_in(5) ? PublishOutcome::Refused : PublishOutcome::Committed;
      if (outcome == PublishOutcome::Refused) outcomes[awaited.back()] = outcome;
      ledger.answer(awaited.back(), outcome);
      awaited.pop_back();
      if (!random.one_in(4)) continue;
      note_confirms(ledger, told);
      CHECK(told.size() + std::set(awaited.begin(), awaited.end()).size() == outcomes.size());
    }
    note_confirms(ledger, told);
    CHECK(told == outcomes);
  }
}

TEST_CASE("held deliveries behave as a set of tags") {
  Random random(1);
  UnackedDeliveries ledger;
  std::set<std::uint64_t> model;
  std::vector<Unacked> taken;
  std::uint64_t last = 0;
  const auto take = [&](const Unacked& held) {
    REQUIRE(model.erase(held.tag) == 1);
    taken.push_back(held);
  };
  for (int step = 0; step < 20000; ++step) {
    if (random.one_in(3)) {
      ledger.add({last += 1 + random.below(2), QueueId(1)});
      model.insert(last);
    }
    const std::uint64_t tag = last - random.below(std::min<std::uint64_t>(last + 1, 30));
    const bool known = model.contains(tag);
    if (tag > 0 && random.one_in(1000)) {
      REQUIRE(ledger.take_through(tag, take) == known);
      REQUIRE((!known || model.empty() || *model.begin() > tag));
    } else {
      REQUIRE(ledger.take(tag, take) == known);
    }
    if (random.one_in(2000)) {
      for (const Unacked& held : taken) model.insert(held.tag);
      ledger.put_back(std::exchange(taken, {}));
    }
    REQUIRE(ledger.size() == model.size());
  }
}

}  // namespace
}  // namespace warren::server::session
