#include "base/copy_on_write_map.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/random.hpp"

namespace warren {
namespace {

TEST_CASE("a copy-on-write map and each of its copies behave like maps of their own") {
  struct Pair {
    CopyOnWriteMap<std::uint64_t, std::uint64_t> map;
    std::map<std::uint64_t, std::uint64_t> model;
  };
  constexpr std::uint64_t keys = 2000;
  Random random(1);
  std::vector<Pair> pairs(1);
  for (std::uint64_t step = 1; step <= 40'000; ++step) {
    if (step % 5000 == 0) pairs.push_back(Pair(pairs[random.below(pairs.size())]));
    auto& [map, model] = pairs[random.below(pairs.size())];
    const std::uint64_t key = random.below(keys);
    const auto next = model.lower_bound(key);
    REQUIRE((map.lower_bound(key) == map.end()) == (next == model.end()));
    if (next != model.end()) REQUIRE((*map.lower_bound(key) == *next));
    REQUIRE(map.contains(key) == model.contains(key));

    // The later steps erase so much that whole pages go.
    if (next != model.end() && random.below(40'000) < step) {
      map.erase(next->first);
      model.erase(next);
    } else if (model.contains(key) && step % 2 == 0) {
      map.edit(key) = model[key] = step;
    } else {
      map.put(key, model[key] = step);
    }
  }
  for (const auto& [map, model] : pairs) {
    CHECK(map.size() == model.size());
    CHECK(std::ranges::equal(map, model));
  }
}

TEST_CASE("a change to a copy-on-write map copies one page of it") {
  CopyOnWriteMap<int, int> original;
  for (int key = 0; key < 10'000; ++key) original.put(key, key);
  CopyOnWriteMap<int, int> copy = original;

  copy.edit(5000) = -1;

  const auto is_copied = [&](const auto& entry) { return &entry.second != &original.at(entry.first); };
  CHECK(std::ranges::count_if(copy, is_copied) <= 256);
  CHECK(original.at(5000) == 5000);
}

}  // namespace
}  // namespace warren
