// Disks that fail a sync, rot while the node runs, or are given files of another time.
#include <doctest/doctest.h>

#include <cerrno>

#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

TEST_CASE_FIXTURE(StoreRig, "after a failed sync, a restarted store holds only what is on the disk") {
  SUBCASE("the system drops its cache when asked") {}
  SUBCASE("the system keeps its cache") { disk.set_keeps_cache(true); }
  start();
  publish(queue(), 1, 10);
  disk.fail_syncs(1, EIO);
  queue().append(numbered_messages(11, 10));
  REQUIRE(time.run_until([&] { return trouble.has_value(); }));

  start();
  const cluster::Messages claimed = read_all(queue());
  CHECK(claimed.size() >= 10);
  cut_power();
  start();
  CHECK(read_all(queue()) == claimed);
  CHECK(queue().id() == store->id());
}

TEST_CASE_FIXTURE(StoreRig, "a sync that lacks room is made good once there is some") {
  start();
  publish(queue(), 1, 60);
  SUBCASE("in the middle of a journal file") {}
  SUBCASE("at the start of one") { start(); }
  // Enough unsynced removals to fill sectors that the next group does not touch.
  for (std::uint64_t counter = 1; counter <= 30; ++counter) {
    queue().remove(ids_from(counter, 1));
    time.run_for(10ms);
  }
  disk.fail_syncs(5, ENOSPC);
  const auto mark = queue().append(numbered_messages(61, 1));
  REQUIRE(time.run_until([&] { return trouble.has_value(); }));
  CHECK(queue().synced() < mark);

  await(queue(), mark);
  time.run_for(1ms);
  CHECK_FALSE(trouble);
  const ReplicaId before = queue().id();
  cut_power();
  start();
  CHECK(read_all(queue()) == numbered_messages(31, 31));
  CHECK(queue().id() == before);
}

TEST_CASE_FIXTURE(StoreRig,
                  "damage is found unasked for as long as the store runs, and the replica knows what it hit") {
  start();
  publish(queue(), 1, 500);
  const ReplicaId before = queue().id();
  for (const std::uint64_t counter : {20U, 30U}) {
    time.run_for(60s);
    const auto [path, offset] = locate("<" + std::to_string(counter) + ">");
    disk.flip_bit(path, offset);
    CHECK(time.run_until([&] { return lost.contains(id_of(counter)); }, 30s));
  }

  CHECK(queue().lost_since(before) == lost);
  CHECK(queue().lost_since(queue().id()) == cluster::IdSet());
  start();
  CHECK_FALSE(queue().lost_since(before));
}

TEST_CASE_FIXTURE(StoreRig, "a message that rots on the disk while it is in memory is written again") {
  start();
  publish(queue(), 1, 10);
  const auto [path, offset] = locate("<5>");
  disk.flip_bit(path, offset);
  time.run_for(15s);
  CHECK(queue().id() == store->id());

  cut_power();
  start();
  CHECK(read_all(queue()) == numbered_messages(1, 10));
}

TEST_CASE_FIXTURE(StoreRig, "a replica remembers its highest id when it has no message left") {
  start();
  publish(queue(1), 1, 300);
  queue(1).remove(ids_from(1, 300));
  queue(2).skip_to(id_of(7));
  SUBCASE("from the journal") { time.run_for(10ms); }
  SUBCASE("from a checkpoint") { REQUIRE(close()); }
  start();

  CHECK(queue(1).held().empty());
  CHECK(queue(1).highest() == id_of(300));
  CHECK(queue(2).highest() == id_of(7));
}

TEST_CASE_FIXTURE(StoreRig, "checkpoints from an earlier time do not cost the newer messages") {
  start();
  publish(queue(), 1, 100);
  const VirtualDisk backup = disk.copy();
  publish(queue(), 101, 500);
  const ReplicaId before = queue().id();
  kill();
  disk.restore(backup, "store/checkpoint");
  start();

  CHECK(read_all(queue()) == numbered_messages(1, 600));
  CHECK(queue().id() != before);
}

}  // namespace
}  // namespace warren::test
