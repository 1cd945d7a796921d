#include <doctest/doctest.h>

#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

// A payload is this far behind the start of its record.
constexpr std::uint64_t payload_offset = 72;

TEST_CASE_FIXTURE(StoreRig, "a flipped bit in the journal costs one message and that replica's id") {
  start();
  publish(queue(1), 1, 10);
  publish(queue(2), 101, 10);
  const ReplicaId before = store->id();
  kill();
  const auto [path, offset] = locate("<110>");
  disk.flip_bit(path, offset);
  start();

  CHECK(read_all(queue(2)) == numbered_messages(101, 9));
  CHECK(queue(2).id() != before);
  CHECK(queue(1).id() == before);
}

TEST_CASE_FIXTURE(StoreRig, "on a damaged disk, a flaw in the last write is not taken for a tear") {
  start();
  publish(queue(1), 1, 1);
  publish(queue(2), 101, 1);
  const ReplicaId before = queue(2).id();
  cut_power();
  for (const char* text : {"<1>", "<101>"}) {
    const auto [path, offset] = locate(text);
    disk.flip_bit(path, offset);
  }
  start();

  CHECK(queue(2).id() != before);
}

TEST_CASE_FIXTURE(StoreRig, "damage that could have hit any queue renews every id") {
  start();
  publish(queue(1), 1, 10);
  await(queue(2), queue(2).renew_id());
  const std::pair before(queue(1).id(), queue(2).id());
  kill();
  const auto [path, offset] = locate("<5>");

  SUBCASE("a record's header") { disk.flip_bit(path, offset - payload_offset + 9); }
  SUBCASE("a truncated journal") { disk.truncate(path, offset); }
  SUBCASE("a missing journal") { disk.remove(path); }
  start();
  CHECK(queue(1).id() != before.first);
  CHECK(queue(2).id() != before.second);
  CHECK_FALSE(queue(1).held().contains(id_of(5)));

  const ReplicaId renewed = store->id();
  cut_power();
  start();
  CHECK(store->id() == renewed);
}

TEST_CASE_FIXTURE(StoreRig, "damage in a segment is found unasked after a restart") {
  start();
  publish(queue(), 1, 500);
  const ReplicaId before = queue().id();
  REQUIRE(close());
  const auto [path, offset] = locate("<20>");
  disk.flip_bit(path, offset);
  start();
  queue();
  time.run_for(10s);

  CHECK(lost.ranges() == ids_from(20, 1));
  cut_power();
  start();
  CHECK(queue().id() != before);
  CHECK(read_all(queue()).size() == 499);
}

TEST_CASE_FIXTURE(StoreRig, "a read steps over what has been damaged, and reports it") {
  start();
  publish(queue(), 1, 500);
  const auto [path, offset] = locate("<1>");
  disk.flip_bit(path, offset - payload_offset);

  CHECK(read_all(queue()) == numbered_messages(2, 499));
  CHECK(lost.ranges() == ids_from(1, 1));
  CHECK(queue().id() != store->id());
}

TEST_CASE_FIXTURE(StoreRig, "a truncated segment keeps what is left of it") {
  start();
  publish(queue(), 1, 500);
  kill();
  const auto [path, offset] = locate("<20>");
  disk.truncate(path, offset);
  start();

  CHECK(queue().id() != store->id());
  CHECK(queue().held().ranges().front() == ids_from(1, 19).front());
  CHECK(queue().held().size() > 400);
  CHECK(read_all(queue()).size() == queue().held().size());
}

TEST_CASE_FIXTURE(StoreRig, "one damaged checkpoint costs nothing, and two cost no message") {
  start();
  publish(queue(), 1, 500);
  const ReplicaId before = queue().id();
  kill();
  disk.flip_bit("store/checkpoint-0", 8);
  start();
  CHECK(queue().id() == before);

  kill();
  disk.truncate("store/checkpoint-0", 0);
  disk.remove("store/checkpoint-1");
  start();
  CHECK(queue().id() != before);
  CHECK(read_all(queue()) == numbered_messages(1, 500));
}

TEST_CASE("no flipped bit changes a replica and leaves its id") {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    StoreRig rig(seed);
    rig.start();
    rig.publish(rig.queue(), 1, 150);
    rig.queue().remove(ids_from(1, 10));
    rig.await(rig.queue(), rig.queue().barrier());
    const ReplicaId before = rig.queue().id();
    rig.kill();
    REQUIRE(rig.disk.flip_random_bit());
    rig.start();

    const cluster::Messages found = rig.read_all(rig.queue());
    REQUIRE(found.size() >= 139);
    REQUIRE((rig.queue().id() != before || found == numbered_messages(11, 140)));
  }
}

TEST_CASE_FIXTURE(StoreRig, "a newer format is refused and left untouched") {
  start();
  publish(queue(), 1, 5);
  REQUIRE(close());
  for (const char* path : {"store/checkpoint-0", "store/checkpoint-1"}) disk.open(path)->write(8, "\3");
  const std::uint64_t written = disk.written_bytes();

  const Result<> started = try_start();
  REQUIRE_FALSE(started);
  CHECK(started.error().message == "store has format version 3, and this release reads up to 2: run a newer Warren");
  CHECK(disk.written_bytes() == written);
}

TEST_CASE_FIXTURE(StoreRig, "a stuck disk is reported, and so is its return") {
  start();
  journal_thread().freeze();
  queue().append(numbered_messages(1, 1));
  time.run_for(1500ms);
  CHECK_FALSE(trouble);
  time.run_for(1s);
  CHECK(trouble == "the disk has finished no write for 2.0 s");

  journal_thread().thaw();
  time.run_for(1ms);
  CHECK_FALSE(trouble);
}

TEST_CASE_FIXTURE(StoreRig, "consuming relieves a full disk") {
  start();
  publish(queue(), 1, 1000);
  disk.set_capacity(disk.used_bytes());
  const auto mark = queue().append(numbered_messages(1001, 300));
  time.run_for(5s);
  CHECK(queue().synced() < mark);
  CHECK(trouble.value_or("").find("No space left") != std::string::npos);
  CHECK(read_all(queue()).size() == 1300);

  queue().remove(ids_from(1, 900));
  await(queue(), mark);
  time.run_for(1s);
  CHECK_FALSE(trouble);
  cut_power();
  start();
  CHECK(read_all(queue()) == numbered_messages(901, 400));
  CHECK(queue().id() == store->id());
}

TEST_CASE_FIXTURE(StoreRig, "a store starts and closes on a full disk") {
  start();
  publish(queue(), 1, 300);
  kill();
  disk.set_capacity(0);
  start();
  CHECK(read_all(queue()) == numbered_messages(1, 300));
  queue().append(numbered_messages(301, 300));
  CHECK_FALSE(close());
}

TEST_CASE_FIXTURE(StoreRig, "without descriptors the store waits, and loses nothing") {
  start();
  publish(queue(), 1, 500);
  disk.set_out_of_descriptors(true);
  const auto mark = queue().append(numbered_messages(501, 300));
  time.after(5s, [&] { disk.set_out_of_descriptors(false); });

  CHECK(read_all(queue()) == numbered_messages(1, 800));
  await(queue(), mark);
  CHECK(lost.empty());
}

TEST_CASE_FIXTURE(StoreRig, "after a failed sync nothing counts as synced again") {
  start();
  publish(queue(), 1, 1);
  disk.fail_after(1);
  const auto mark = queue().append(numbered_messages(2, 1));
  time.run_for(10ms);
  disk.fail_after(std::nullopt);
  time.run_for(10s);

  CHECK(queue().synced() < mark);
  CHECK(trouble == "cannot sync store/journal-0: Input/output error");
}

}  // namespace
}  // namespace warren::test
