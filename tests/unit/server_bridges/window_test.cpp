#include "server/bridges/window.hpp"

#include <doctest/doctest.h>

#include <deque>
#include <set>
#include <string>
#include <vector>

#include "base/random.hpp"

namespace warren::server::bridges {

TEST_CASE("a refused message is sent again before later ones, and holds back their acknowledgement") {
  Window window;
  for (std::uint64_t tag = 1; tag <= 4; ++tag) window.add(tag, Bytes::copy_of(std::to_string(tag)));
  for (const char* body : {"1", "2", "3"}) CHECK(window.take_next()->view() == body);

  window.confirm(2, false, false);
  window.confirm(3, true, true);
  CHECK(window.take_settled().through_tag == 1);
  CHECK(window.take_next()->view() == "2");
  CHECK(window.take_next()->view() == "4");
  CHECK_FALSE(window.take_next());

  window.confirm(4, false, true);
  const Window::Settled settled = window.take_settled();
  CHECK(settled.through_tag == 3);
  CHECK(settled.forwarded == 2);
  CHECK(window.size() == 1);
}

TEST_CASE("confirms for tags that were never sent change nothing") {
  Window window;
  window.add(1, Bytes::copy_of("a"));
  window.confirm(0, true, true);
  window.confirm(1, true, true);
  window.take_next();
  window.confirm(UINT64_MAX, true, true);
  CHECK(window.take_settled().through_tag == 0);
  CHECK(window.unconfirmed() == 1);
}

TEST_CASE("whatever fails, nothing is acknowledged that has not arrived, and all arrives in the end") {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    constexpr std::uint64_t total = 60;
    Random random(seed);
    Window window;
    std::uint64_t acknowledged = 0;  // The source's tags are the messages' numbers.
    std::uint64_t delivered = 0;
    std::deque<std::string> in_flight;
    std::uint64_t answered = 0;
    std::set<std::string> arrived;

    for (int step = 0; acknowledged < total; ++step) {
      REQUIRE(step < 20'000);
      const std::uint64_t action = random.below(100);
      if (action < 30 && delivered < total) {
        ++delivered;
        window.add(delivered, Bytes::copy_of(std::to_string(delivered)));
      } else if (action < 60) {
        if (const auto message = window.take_next()) in_flight.emplace_back(message->view());
      } else if (action < 96 && !in_flight.empty()) {
        const bool accepted = random.below(5) > 0;
        if (accepted) arrived.insert(in_flight.front());
        in_flight.pop_front();
        window.confirm(++answered, random.below(2) == 0, accepted);
      } else if (action == 98) {
        window.on_destination_lost();
        in_flight.clear();
        answered = 0;
      } else if (action == 99) {
        window.on_source_lost();
        delivered = acknowledged;
      }
      REQUIRE(window.unconfirmed() == in_flight.size());
      for (const std::uint64_t through = window.take_settled().through_tag; acknowledged < through;) {
        REQUIRE(arrived.contains(std::to_string(++acknowledged)));
      }
    }
    CHECK(window.bytes() == 0);
  }
}

}  // namespace warren::server::bridges
