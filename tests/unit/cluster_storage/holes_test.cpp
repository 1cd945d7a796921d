// What a backlog with holes, and reading out of order, cost the disk.
#include <doctest/doctest.h>

#include <functional>

#include "cluster/storage/files/checkpoints.hpp"
#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

using cluster::IdSet;

IdSet every(std::uint64_t step, std::uint64_t count, std::uint64_t first = 1) {
  IdSet ids;
  for (std::uint64_t i = 0; i < count; ++i) ids.insert(id_of(first + i * step));
  return ids;
}

// Large enough for extents of the usual size.
struct LargeRig : StoreRig {
  LargeRig() { options = {.cache_bytes = 16 << 10, .journal_bytes = 2 << 20, .segment_bytes = 512 << 10}; }

  void fill(const IdSet& ids, const std::function<cluster::Message(std::uint64_t)>& make) {
    for (cluster::IdRanges some = ids.ranges({}, 1000); !some.empty(); some = ids.ranges(some.back().last(), 1000)) {
      cluster::Messages messages;
      cluster::for_each_id(some, [&](cluster::MessageId id) { messages.push_back(make(id.counter)); });
      await(queue(), queue().append(messages));
    }
  }
  void fill(const IdSet& ids) {
    fill(ids, [](std::uint64_t counter) { return numbered_message(counter); });
  }
};

// An inventory of one queue, and its checkpoints.
struct CheckpointRig {
  explicit CheckpointRig(const IdSet& held) {
    log::set_level(log::Level::Off);
    index().hold(held);
    checkpoints.allow(level_2);
    checkpoints.save(inventory);
  }

  cluster::QueueIndex& index() { return inventory.queues[QueueId(1)]; }

  std::optional<IdSet> saved() {
    VirtualDisk copy = disk.copy_of_synced();
    const auto loaded = cluster::Checkpoints(copy, "store").load();
    if (!loaded || !*loaded) return std::nullopt;
    return (*loaded)->queues.at(QueueId(1)).held();
  }

  VirtualDisk disk;
  cluster::Checkpoints checkpoints{disk, "store"};
  cluster::Inventory inventory;
};

TEST_CASE("filling a replica that has holes writes about as much as filling a dense one") {
  const auto cost_of = [](const IdSet& ids) {
    LargeRig rig;
    rig.start();
    rig.fill(ids);
    const std::uint64_t written = rig.disk.written_bytes();
    rig.cut_power();
    rig.start();
    CHECK(rig.queue().held() == ids);
    return std::pair(written, rig.disk.syncs());
  };
  const auto [dense_bytes, dense_syncs] = cost_of(every(1, 20'000));
  const auto [bytes, syncs] = cost_of(every(2, 20'000));

  CHECK(bytes < dense_bytes * 11 / 10);
  CHECK(syncs < dense_syncs * 11 / 10);
}

TEST_CASE_FIXTURE(LargeRig, "an extent that spans holes does not hide the messages that fill them") {
  start();
  fill(every(2, 500));
  fill(every(2, 500, 2));
  SUBCASE("while the store runs") {}
  SUBCASE("when the journal is replayed") {
    cut_power();
    start();
  }
  SUBCASE("when a checkpoint reflects both") {
    REQUIRE(close());
    start();
  }

  CHECK(read_all(queue()) == numbered_messages(1, 1000));
  CHECK(lost.empty());
}

TEST_CASE_FIXTURE(LargeRig, "removing scattered messages writes about a bit for each, from level 2") {
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 500;
  SUBCASE("at level 2") {}
  SUBCASE("at level 1") {
    level = level_1;
    least_bytes = 20'000;
    most_bytes = 20'100;
  }
  start();
  fill(every(1, 2000));
  const std::string before = disk.contents("store/journal-0");

  queue().remove(every(2, 1000), std::nullopt);
  await(queue(), queue().barrier());

  const std::size_t bytes = disk.contents("store/journal-0").find_last_not_of('\0') - before.find_last_not_of('\0');
  CHECK(bytes >= least_bytes);
  CHECK(bytes <= most_bytes);
  cut_power();
  start();
  CHECK(queue().held() == every(2, 1000, 2));
  CHECK(disk.contents("store/checkpoint-0")[8] == 1);
}

TEST_CASE_FIXTURE(StoreRig, "checkpoints keep version 1 until the level rises, and never go back") {
  const auto version_after_a_run = [this](FeatureLevel allowed) {
    level = allowed;
    start();
    REQUIRE(close());
    return static_cast<int>(disk.contents("store/checkpoint-0")[8]);
  };

  CHECK(version_after_a_run(level_1) == 1);
  CHECK(version_after_a_run(level_2) == 2);
  CHECK(version_after_a_run(level_1) == 2);
}

TEST_CASE("a checkpoint writes what has changed, however many holes the queues have") {
  for (const std::uint64_t holes : {150'000, 1'500'000}) {
    CAPTURE(holes);
    IdSet held;
    IdSet::Block alternating;
    alternating.fill(0xaaaa'aaaa'aaaa'aaaa);
    for (std::uint64_t base = 0; base < 2 * holes; base += IdSet::ids_per_block)
      held.insert_block(id_of(base), alternating);
    CheckpointRig rig(held);
    const std::uint64_t before = rig.disk.written_bytes();

    rig.index().remove(ids_from(1, 30'000));
    rig.checkpoints.save(rig.inventory);

    CHECK(rig.disk.written_bytes() - before < 100 << 10);
    CHECK(rig.saved() == rig.index().held());
  }
}

TEST_CASE("checkpoints follow blocks that come and go, through syncs that fail") {
  Random random(1);
  CheckpointRig rig(every(3, 100'000));
  for (int step = 0; step < 60; ++step) {
    const std::uint64_t first = 1 + random.below(400'000);
    if (random.one_in(2)) rig.index().hold(every(1 + random.below(200), random.below(1000), first));
    if (random.one_in(2)) rig.index().remove(ids_from(first, 1 + random.below(80'000)));
    if (random.one_in(5)) {
      rig.disk.fail_syncs(1, ENOSPC);
      CHECK_THROWS_AS(rig.checkpoints.save(rig.inventory), cluster::DiskError);
    }
    rig.checkpoints.save(rig.inventory);
    REQUIRE(rig.saved() == rig.index().held());
    REQUIRE(rig.disk.copy_of_synced().contents("store/checkpoint-0") == rig.disk.contents("store/checkpoint-0"));
    REQUIRE(rig.disk.copy_of_synced().contents("store/checkpoint-1") == rig.disk.contents("store/checkpoint-1"));
  }
}

TEST_CASE("damage to a page of a checkpoint that never changes is mended by later saves") {
  CheckpointRig rig(every(100, 10'000));
  for (const char* path : {"store/checkpoint-0", "store/checkpoint-1"}) rig.disk.flip_bit(path, 100'000);
  REQUIRE_FALSE(rig.saved());

  for (int save = 0; save < 5; ++save) rig.checkpoints.save(rig.inventory);

  CHECK(rig.saved() == rig.index().held());
}

TEST_CASE_FIXTURE(LargeRig, "messages that are read out of order cost a few records each") {
  std::uint64_t spread = 1;
  std::uint64_t most_records = 2;
  SUBCASE("of one size") {}
  SUBCASE("of 100 to 500 bytes") {
    spread = 400;
    most_records = 6;
  }
  const auto make = [&](std::uint64_t counter) {
    return numbered_message(counter, 100 + Random(counter).below(spread));
  };
  start();
  fill(every(1, 6000), make);
  const std::uint64_t before = disk.read_bytes();

  Random random(1);
  std::uint64_t wanted_bytes = 0;
  for (int i = 0; i < 300; ++i) {
    const cluster::Message message = make(1 + random.below(5000));
    REQUIRE(read(queue(), {{message.id, 1}}) == cluster::Messages{message});
    wanted_bytes += cluster::record_bytes(message);
  }

  CHECK(disk.read_bytes() - before < most_records * wanted_bytes);
}

TEST_CASE_FIXTURE(LargeRig, "a search that meets damage loses only the damaged message") {
  start();
  fill(every(1, 2000));
  const auto [path, offset] = locate("<500>");
  disk.flip_bit(path, offset);

  CHECK(read(queue(), ids_from(499, 3)) == cluster::Messages{numbered_message(499), numbered_message(501)});
  CHECK(lost == IdSet(ids_from(500, 1)));
}

TEST_CASE_FIXTURE(LargeRig, "a new master finds the highest sequences without reading a backlog with holes") {
  start();
  fill(every(1, 20'000));
  queue().remove(every(2, 10'000, 2), 10'000 * 100);
  await(queue(), queue().barrier());
  const std::uint64_t before = disk.read_bytes();

  using cluster::OriginId, cluster::Sequence;
  const std::map<OriginId, Sequence> highest{
      {OriginId(1), Sequence(199'950)}, {OriginId(2), Sequence(199'990)}, {OriginId(3), Sequence(199'970)}};
  CHECK(sequences(queue()) == highest);
  CHECK(disk.read_bytes() - before <= cluster::Extent::most_bytes);
}

}  // namespace
}  // namespace warren::test
