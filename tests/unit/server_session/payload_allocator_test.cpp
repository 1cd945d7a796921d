#include "server/session/publishing/payload_allocator.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

namespace warren::server::session {

TEST_CASE("payloads for one queue lie side by side, and one for another queue keeps none of them alive") {
  PayloadAllocator allocator;
  std::vector<Bytes> payloads;
  const auto publish = [&](QueueId queue) {
    Bytes payload = allocator.allocate(100);
    const char* given = payload.data();
    std::fill_n(payload.writable(), payload.size(), static_cast<char>(payloads.size()));
    allocator.on_routed(payload, {&queue, 1});
    return payloads.emplace_back(std::move(payload)).data() == given;
  };
  const auto follows_the_one_before = [&] { return payloads.back().data() == payloads.end()[-2].data() + 100; };

  for (int i = 0; i < 100; ++i) REQUIRE(publish(QueueId(1)));
  CHECK(follows_the_one_before());
  SUBCASE("another queue") { CHECK_FALSE(publish(QueueId(2))); }
  SUBCASE("another batch") {
    allocator.end_batch();
    CHECK(publish(QueueId(1)));
  }
  CHECK_FALSE(follows_the_one_before());
  for (std::size_t i = 0; i < payloads.size(); ++i) CHECK(payloads[i].view() == std::string(100, static_cast<char>(i)));
}

}  // namespace warren::server::session
