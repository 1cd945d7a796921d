#include "cluster/storage/id_set.hpp"

#include <doctest/doctest.h>

#include <set>

#include "base/random.hpp"
#include "base/wire.hpp"
#include "cluster/storage/id_list.hpp"

namespace warren::cluster {
namespace {

std::set<MessageId> listed(const IdRanges& ranges) {
  std::set<MessageId> ids;
  for_each_id(ranges, [&](MessageId id) { ids.insert(id); });
  return ids;
}

TEST_CASE("an id set agrees with a plain set") {
  Random random(1);
  const auto any_id = [&] { return MessageId{Epoch(random.one_in(2) ? 1 : 3), 900 + random.below(300)}; };
  IdSet set;
  std::set<MessageId> model;
  for (int step = 0; step < 400; ++step) {
    const IdRange range{any_id(), random.below(random.one_in(4) ? 200 : 3)};
    const std::size_t before = model.size();
    if (random.one_in(2)) {
      model.merge(listed({range}));
      REQUIRE((range.count == 1 ? set.insert(range.first) : set.insert(range)) == model.size() - before);
    } else {
      for (const MessageId id : listed({range})) model.erase(id);
      REQUIRE((range.count == 1 ? set.erase(range.first) : set.erase(range)) == before - model.size());
    }
    REQUIRE(listed(set.ranges()) == model);
    REQUIRE(set == IdSet(set.ranges()));
    REQUIRE(set.count_ranges() == set.ranges().size());
    REQUIRE(wire::decode<IdSet>(wire::encode(set)) == set);
    if (model.empty()) continue;
    const std::uint64_t most = 1 + random.below(300);
    REQUIRE(set.first_run(most) == set.ranges({}, most).front());

    const MessageId low = any_id();
    const MessageId high = std::max(low, any_id());
    const std::set<MessageId> between(model.lower_bound(low), model.lower_bound(high));
    const auto next = model.upper_bound(low);
    REQUIRE(set.first() == *model.begin());
    REQUIRE(set.last() == *model.rbegin());
    REQUIRE(set.contains(low) == model.contains(low));
    REQUIRE(set.first_after(low) == (next == model.end() ? std::nullopt : std::optional(*next)));
    REQUIRE(listed(set.ranges_between(low, high)) == between);
    REQUIRE(set.between(low, high) == IdSet(set.ranges_between(low, high)));
    REQUIRE(set.count_between(low, high) == between.size());
    REQUIRE(listed(set.ranges({}, 70)).size() == std::min<std::size_t>(70, model.size()));
  }
}

TEST_CASE("id sets combine") {
  const auto span = [](std::uint64_t first, std::uint64_t count) { return IdSet({{{Epoch(1), first}, count}}); };
  IdSet set = span(1, 3000);
  set.insert(span(2001, 3000));
  CHECK(set == span(1, 5000));
  set.erase(span(1, 1500));
  CHECK(set == span(1501, 3500));
  set.intersect(span(4001, 9000));
  CHECK(set == span(4001, 1000));
}

TEST_CASE("an absurd range is recognised, and erasing it is quick") {
  const IdRange absurd{{Epoch(1), 5}, std::numeric_limits<std::uint64_t>::max()};
  IdSet set({{{Epoch(1), 1}, 10}, {{Epoch(2), 1}, 10}});

  CHECK_FALSE(plausible({absurd}));
  CHECK(plausible(set.ranges()));
  CHECK(set.erase(absurd) == 6);

  IdList list(IdRanges{absurd, {{Epoch(2), 1}, 1}});
  list.fit({.level = level_2, .limits = {.listed_ranges = 0}});
  CHECK(list.ranges == IdRanges{absurd});
  CHECK_FALSE(list.as_set());
}

TEST_CASE("a malformed bitmap is refused") {
  const std::string sound = wire::encode(IdSet({{{Epoch(1), 5}, 1}}));
  std::string unaligned = sound;
  unaligned[8] = 1;

  CHECK_FALSE(wire::decode<IdSet>(unaligned));
  CHECK_FALSE(wire::decode<IdSet>(wire::encode(sound.substr(4, sound.size() - 5))));
}

TEST_CASE("holes are filled within an epoch, unless they span a whole block") {
  const auto id = [](std::uint64_t epoch, std::uint64_t counter) { return MessageId{Epoch(epoch), counter}; };
  IdSet ids;
  for (const MessageId each : {id(1, 5), id(1, 9), id(1, 1500), id(1, 9000), id(2, 9001), id(2, 9003)})
    ids.insert(each);

  CHECK(ids.with_holes_filled().ranges() == IdRanges{{id(1, 5), 1496}, {id(1, 9000), 1}, {id(2, 9001), 3}});
}

TEST_CASE("scattered ids take about a bit each from level 2, and are plain ranges before") {
  IdSet ids;
  for (std::uint64_t counter = 1; counter < 20'000; counter += 2) ids.insert(MessageId{Epoch(1), counter});
  IdList list;
  SUBCASE("given as a set") { list = ids; }
  SUBCASE("given as ranges") { list = ids.ranges(); }

  list.fit({.level = level_2});
  const std::string bytes = wire::encode(list, level_2);
  CHECK(bytes.size() < 3000);
  CHECK(wire::decode<IdList>(bytes)->as_set() == ids);

  list.fit({.level = level_1});
  CHECK(wire::encode(list) == wire::encode(ids.ranges()));
}

}  // namespace
}  // namespace warren::cluster
