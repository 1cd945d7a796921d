#include <algorithm>

#include <doctest/doctest.h>

#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

using cluster::Durability;

TEST_CASE_FIXTURE(StoreRig, "a persistent message is durable only after a sync") {
  start();
  journal_thread().freeze();
  const auto mark = queue().append(numbered_messages(1, 1));
  const auto later = queue().append(numbered_messages(2, 1, false));
  time.run_for(1s);
  CHECK(queue().synced() < mark);

  journal_thread().thaw();
  await(queue(), later);
  CHECK(times_synced == 1);
  cut_power();
  start();
  CHECK(read_all(queue()) == numbered_messages(1, 1));
}

TEST_CASE_FIXTURE(StoreRig, "transient messages that are consumed promptly cost no I/O") {
  start();
  const std::uint64_t written = disk.written_bytes();
  for (std::uint64_t counter = 1; counter < 1000; ++counter) {
    const auto mark = queue().append(numbered_messages(counter, 1, false));
    REQUIRE(queue().synced() == mark);
    queue().remove(ids_from(counter, 1));
    time.run_for(1ms);
  }
  await(queue(), queue().barrier());
  destroy_queue(1);
  time.run_for(5s);
  CHECK(disk.written_bytes() == written);
}

TEST_CASE_FIXTURE(StoreRig, "a persistent message takes the transient ones before it to the disk") {
  start();
  publish(queue(), 1, 3, false);
  publish(queue(), 4, 1);
  publish(queue(), 5, 3, false);
  cut_power();
  start();
  CHECK(queue().held().ranges() == ids_from(1, 4));
}

TEST_CASE_FIXTURE(StoreRig, "removing most of a large cache keeps the rest, whether or not that was written") {
  constexpr std::uint64_t count = 40'000;
  options = {.cache_bytes = 64 << 20};
  start();
  await(queue(), queue().append(numbered_messages(1, count)));
  queue().append(numbered_messages(count + 1, 2, false));
  cluster::IdSet removed(ids_from(2, count));
  removed.erase(id_of(count));

  queue().remove(removed, std::nullopt);

  CHECK(queue().usage().cached_messages == 3);
  CHECK(queue().body_bytes() == 300);
  await(queue(), queue().append(numbered_messages(count + 3, 1)));
  const cluster::Messages kept{numbered_message(1), numbered_message(count), numbered_message(count + 2, 100, false),
                               numbered_message(count + 3)};
  CHECK(read_all(queue()) == kept);
  cut_power();
  start();
  CHECK(read_all(queue()) == kept);
}

TEST_CASE_FIXTURE(StoreRig, "a hundred queues share a sync, and the few of a checkpoint") {
  options = {.cache_bytes = 1 << 20, .journal_bytes = 256 << 10, .segment_bytes = 64 << 10};
  start();
  const std::uint64_t syncs = disk.syncs();
  for (std::uint64_t round = 1; round <= 20; ++round) {
    for (std::uint64_t id = 1; id <= 100; ++id) queue(id).append(numbered_messages(round, 1));
    time.run_for(1ms);
  }
  CHECK(disk.syncs() - syncs < 70);
  cut_power();
  start(3);
  CHECK(store->recovered_queues().size() == 100);
  CHECK(read_all(queue(77)) == numbered_messages(1, 20));
}

TEST_CASE_FIXTURE(StoreRig, "a removal causes no sync, but a barrier makes it last") {
  start();
  publish(queue(), 1, 5);
  const std::uint64_t syncs = disk.syncs();
  queue().remove(ids_from(1, 2));
  time.run_for(5s);
  CHECK(disk.syncs() == syncs);

  await(queue(), queue().barrier());
  cut_power();
  start();
  CHECK(queue().held().ranges() == ids_from(3, 3));
}

TEST_CASE_FIXTURE(StoreRig, "a backlog leaves memory, and a transient queue's is gone after a restart") {
  start();
  publish(queue(1, Durability::Transient), 1, 1000, false);
  CHECK(store->cached_bytes() <= options.cache_bytes);
  CHECK(read_all(queue()) == numbered_messages(1, 1000, false));
  const ReplicaId before = queue().id();

  REQUIRE(close());
  start();
  CHECK(queue(1, Durability::Transient).held().empty());
  CHECK(queue().id() != before);
}

TEST_CASE_FIXTURE(StoreRig, "an idle loop gives up its cache for a busy one") {
  start();
  publish(queue(1), 1, 45, false);
  publish(queue(2), 1, 500, false);
  CHECK(queue(1).usage().cached_messages < 25);
}

TEST_CASE_FIXTURE(StoreRig, "past the cache's budget, transient messages wait for the disk") {
  start();
  journal_thread().freeze();
  const auto mark = queue().append(numbered_messages(1, 100, false));
  time.run_for(1s);
  CHECK(queue().synced() < mark);
  journal_thread().thaw();
  await(queue(), mark);
}

TEST_CASE_FIXTURE(StoreRig, "a lingering message does not keep its frame alive") {
  start();
  const cluster::Messages first = numbered_messages(1, 1, false);
  queue().append(first);
  for (std::uint64_t counter = 2; counter < 300; ++counter) {
    publish(queue(), counter, 1, false);
    queue().remove(ids_from(counter, 1));
    time.run_for(1ms);
  }
  REQUIRE(queue().cached(id_of(1)) != nullptr);
  CHECK(*queue().cached(id_of(1)) == first[0]);
  CHECK(static_cast<const void*>(queue().cached(id_of(1))->payload.data()) != first[0].payload.data());
}

TEST_CASE_FIXTURE(StoreRig, "disk space returns as a queue drains, even if old messages stay") {
  start();
  publish(queue(), 1, 2000);
  REQUIRE(disk.used_bytes() > 300'000);
  for (std::uint64_t first = 2; first < 2000; first += 40) queue().remove(ids_from(first, 39));
  time.run_for(5s);

  CHECK(disk.used_bytes() < 100'000);
  CHECK(queue().body_bytes() == 50 * 100);
  cut_power();
  start();
  CHECK(read_all(queue()).size() == 50);
}

TEST_CASE_FIXTURE(StoreRig, "the messages of queues that took turns are brought together") {
  constexpr std::uint64_t queues = 40;
  constexpr std::uint64_t each = 100;
  level = level_1;  // The queues get equal messages, whose payloads would otherwise be shared.
  start();
  for (std::uint64_t counter = 1; counter <= each; ++counter) {
    for (std::uint64_t id = 1; id <= queues; ++id) publish(queue(id), counter, 1);
  }
  time.run_for(5s);

  const auto together = [&](const std::string& path) {
    const std::string contents = disk.contents(path);
    return contents.find("<1>") != std::string::npos && contents.find("<30>") != std::string::npos;
  };
  CHECK(std::ranges::count_if(disk.paths(), together) >= 20);
  cut_power();
  start();
  for (std::uint64_t id = 1; id <= queues; ++id) CHECK(read_all(queue(id)) == numbered_messages(1, each));
}

TEST_CASE_FIXTURE(StoreRig, "a removal whose size is known needs no recount") {
  start();
  publish(queue(), 1, 500);
  REQUIRE(queue().cached(id_of(1)) == nullptr);

  queue().remove(ids_from(1, 10), 1000);

  CHECK(queue().body_bytes_exact());
  CHECK(queue().body_bytes() == 490 * 100);
}

TEST_CASE_FIXTURE(StoreRig, "a message may be larger than the journal and the cache") {
  start();
  const cluster::Messages messages{numbered_message(1), numbered_message(2, 300'000), numbered_message(3)};
  await(queue(), queue().append(messages));
  cut_power();
  start();
  CHECK(read_all(queue()) == messages);

  publish(queue(2), 1, 300);
  CHECK(read_all(queue()) == messages);
  CHECK(disk.contents("store/journal-1").size() == options.journal_bytes / 4);
}

TEST_CASE_FIXTURE(StoreRig, "a replica keeps its messages while closed, and its reads die with it") {
  start();
  publish(queue(), 1, 5, false);
  queue().read(ids_from(1, 5), 1000, [](const cluster::Messages&) { FAIL("the replica was closed"); });
  close_queue(1);
  CHECK(read_all(queue()) == numbered_messages(1, 5, false));
}

TEST_CASE_FIXTURE(StoreRig, "ids last through a restart, and a wipe renews them") {
  start();
  const ReplicaId first = store->id();
  await(queue(2), queue(2).renew_id());
  const ReplicaId renewed = queue(2).id();
  cut_power();
  start();
  CHECK(queue(1).id() == first);
  CHECK(queue(2).id() == renewed);
  CHECK(renewed != first);

  kill();
  disk.wipe();
  start();
  CHECK(queue(1).id() != first);
}

}  // namespace
}  // namespace warren::test
