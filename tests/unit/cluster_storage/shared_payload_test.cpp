// A message for many queues is written and kept once, and damage to it is every one of those queues' loss.
#include <doctest/doctest.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <string>
#include <vector>

#include "cluster/storage/background/set_aside.hpp"
#include "cluster/storage/journal/payload_finder.hpp"
#include "cluster/storage/store_reader.hpp"
#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

class FanOutRig : public StoreRig {
 public:
  explicit FanOutRig(std::uint64_t seed = 1) : StoreRig(seed) {
    options = {.cache_bytes = 16 << 10, .journal_bytes = 128 << 10, .segment_bytes = 8 << 10};
  }

  // Each queue's copy is an allocation of its own, as on a mirror.
  void fan_out(std::uint64_t first, std::uint64_t count, bool persistent = true) {
    for (std::uint64_t counter = first; counter < first + count; ++counter) {
      std::vector<cluster::WriteMark> marks;
      for (std::uint64_t id = 1; id <= queues; ++id) {
        marks.push_back(queue(id).append(cluster::Messages{numbered_message(counter, body_bytes, persistent)}));
      }
      for (std::uint64_t id = 1; id <= queues; ++id) await(queue(id), marks[id - 1]);
    }
  }

  cluster::Messages sent(std::uint64_t first, std::uint64_t count, std::uint64_t except = 0) const {
    cluster::Messages messages;
    for (std::uint64_t counter = first; counter < first + count; ++counter) {
      if (counter != except) messages.push_back(numbered_message(counter, body_bytes));
    }
    return messages;
  }

  void check_all_hold(const cluster::Messages& messages) {
    for (std::uint64_t id = 1; id <= queues; ++id) CHECK(read_all(queue(id)) == messages);
  }

  std::uint64_t copies_on_disk(const std::string& text) const {
    std::uint64_t copies = 0;
    for (const std::string& path : disk.paths()) {
      const std::string contents = disk.contents(path);
      for (auto at = contents.find(text); at != std::string::npos; at = contents.find(text, at + 1)) ++copies;
    }
    return copies;
  }

  std::uint64_t bytes_in_segments() const {
    std::uint64_t bytes = 0;
    for (const std::string& path : disk.paths()) {
      if (path.starts_with("store/segment-")) bytes += disk.contents(path).size();
    }
    return bytes;
  }

  std::uint64_t queues = 10;
  std::size_t body_bytes = 2000;
};

TEST_CASE_FIXTURE(FanOutRig, "a fan-out of small bodies is noticed after a long time without one") {
  const auto file = disk.create("journal");
  cluster::PayloadFinder finder(UINT64_MAX);
  std::uint64_t offset = 0;
  std::deque<cluster::Addition> group;
  const auto is_shared = [&](std::uint64_t queue_id, std::uint64_t counter) {
    cluster::Addition& addition = group.emplace_back(cluster::Addition{{numbered_message(counter, 100)}});
    finder.find(QueueId(queue_id), addition, *file);
    finder.remember(QueueId(queue_id), addition, offset);
    offset += addition.size_of(0).bytes;
    return addition.place_of(0) != nullptr;
  };
  std::uint64_t counter = 0;
  while (counter < 5000) is_shared(1, ++counter);

  std::uint64_t written_twice = 0;
  for (++counter; counter < 21'000; ++counter) {
    is_shared(1, counter);
    if (!is_shared(2, counter)) ++written_twice;
  }
  CHECK(written_twice == (8 * 4096 - 5000) / 2);
}

TEST_CASE_FIXTURE(FanOutRig, "a large body for many queues is written once to the journal and once to a segment") {
  options = {.cache_bytes = 16 << 10, .journal_bytes = 4 << 20, .segment_bytes = 256 << 10};
  queues = 20;
  SUBCASE("several to a journal file") { body_bytes = 200'000; }
  SUBCASE("larger than a journal file") { body_bytes = 1'200'000; }
  const std::uint64_t count = 6'000'000 / body_bytes;
  start();
  fan_out(1, count);
  time.run_for(3s);

  CHECK(disk.written_bytes() < count * body_bytes * 22 / 10);
  CHECK(bytes_in_segments() < count * body_bytes);
  CHECK(copies_on_disk("<1>..") == 1);
  cut_power();
  start();
  CHECK(read_all(queue(1)) == sent(1, count));
  CHECK(read_all(queue(queues)) == sent(1, count));
}

TEST_CASE_FIXTURE(FanOutRig, "a small body costs each further queue a reference, even after segments are merged") {
  constexpr std::uint64_t count = 70;
  queues = 20;
  body_bytes = 256;
  start();
  for (std::uint64_t counter = 1; counter <= count; ++counter) {
    fan_out(counter, 1);

    // Passing traffic ends the journal file, so that each message gets a segment of its own at first.
    cluster::Replica& passing = queue(queues + 1);
    await(passing, passing.append(cluster::Messages{numbered_message(1000 + counter, 28'000)}));
    passing.remove(ids_from(1000 + counter, 1));
  }
  time.run_for(3s);

  const auto is_segment = [](const std::string& path) { return path.starts_with("store/segment-"); };
  CHECK(std::ranges::count_if(disk.paths(), is_segment) < 20);
  for (const char* text : {"<1>..", "<30>..", "<60>.."}) CHECK(copies_on_disk(text) == 1);
  CHECK(bytes_in_segments() < count * queues * 130);
  cut_power();
  start();
  check_all_hold(sent(1, count));
}

TEST_CASE_FIXTURE(FanOutRig, "a transient fan-out that leaves the cache is not written for each queue") {
  options = {.cache_bytes = 256 << 10, .journal_bytes = 1 << 20, .segment_bytes = 64 << 10};
  start();
  fan_out(1, 100, false);

  CHECK(disk.written_bytes() < 100 * body_bytes * 4);
  CHECK(read_all(queue(queues)).size() == 100);
}

TEST_CASE_FIXTURE(FanOutRig, "below level 2 every queue's copy is written in full") {
  level = level_1;
  start();
  fan_out(1, 1);
  CHECK(copies_on_disk("<1>..") == queues);
}

TEST_CASE_FIXTURE(FanOutRig, "one queue's equal messages do not share a payload") {
  start();
  for (std::uint64_t counter = 1; counter <= 3; ++counter) {
    cluster::Message message = numbered_message(1);
    message.id = id_of(counter);
    await(queue(), queue().append(cluster::Messages{message}));
  }
  CHECK(copies_on_disk("<1>..") == 3);
}

TEST_CASE_FIXTURE(FanOutRig, "a payload outlives the queue that it was written for") {
  start();
  fan_out(1, 100);
  for (std::uint64_t id = 1; id < queues; ++id) destroy_queue(id);
  time.run_for(5s);
  cut_power();
  start();
  CHECK(read_all(queue(queues)) == sent(1, 100));
}

TEST_CASE_FIXTURE(FanOutRig, "shared segments are left alone while their payloads are needed, and shrink afterwards") {
  start();
  fan_out(1, 200);
  time.run_for(5s);
  const std::uint64_t full = bytes_in_segments();
  const std::uint64_t written = disk.written_bytes();
  for (const std::uint64_t id : {1, 2, 3}) queue(id).remove(ids_from(1, 200));
  time.run_for(5s);
  CHECK(disk.written_bytes() - written < full / 10);

  // If they shared nothing, the messages that are left would still fill the segments.
  cluster::Messages kept = sent(1, 200);
  std::erase_if(kept, [](const cluster::Message& message) { return message.id.counter % 4 != 0; });
  SUBCASE("in the same run") {}
  SUBCASE("after a restart") {
    REQUIRE(close());
    start();
  }
  for (std::uint64_t id = 4; id <= queues; ++id) {
    for (std::uint64_t counter = 1; counter <= 200; counter += 4) queue(id).remove(ids_from(counter, 3));
  }
  time.run_for(5s);
  CHECK(bytes_in_segments() < full / 3);

  const std::uint64_t settled = disk.written_bytes();
  time.run_for(60s);
  CHECK(disk.written_bytes() == settled);
  for (std::uint64_t id = 4; id <= queues; ++id) CHECK(read_all(queue(id)) == kept);
}

TEST_CASE_FIXTURE(FanOutRig, "a damaged shared payload is lost for every queue, however it is found") {
  std::uint64_t count = 0;
  bool scrubbed = false;
  bool restarted = false;
  SUBCASE("in the journal, by recovery") { count = 8, restarted = true; }
  SUBCASE("in the journal, by the scrubber") { count = 8, scrubbed = true; }
  SUBCASE("in the journal, by the compactor") { count = 8; }
  SUBCASE("in a segment, by the scrubber") { count = 100, scrubbed = true; }
  start();
  fan_out(1, count);
  REQUIRE(copies_on_disk("<2>..") == 1);
  const auto [path, offset] = locate("<2>..");
  disk.flip_bit(path, offset + 100);
  if (restarted) {
    kill();
    start();
  } else if (scrubbed) {
    time.run_for(30s);
  } else {
    fan_out(count + 1, 30);
    count += 30;
  }

  for (std::uint64_t id = 1; id <= queues; ++id) {
    CHECK_FALSE(queue(id).held().contains(id_of(2)));
    CHECK(queue(id).id() != store->id());
  }
  check_all_hold(sent(1, count, 2));
}

TEST_CASE_FIXTURE(FanOutRig, "reads, verification, salvage and setting aside all notice a damaged shared payload") {
  start();
  fan_out(1, 100);
  const auto [path, offset] = locate("<2>..");
  disk.flip_bit(path, offset + 100);

  auto reader = cluster::StoreReader::open(disk, "store");
  REQUIRE(reader);
  for (std::uint64_t id = 1; id <= queues; ++id) {
    CHECK((*reader)->read(QueueId(id), [](const cluster::Message&) {}).ranges() == ids_from(2, 1));
  }

  CHECK(read(queue(3), ids_from(2, 1)).empty());
  CHECK(queue(3).id() != store->id());

  bool verified = false;
  queue(4).verify([&] { verified = true; });
  REQUIRE(time.run_until([&] { return verified; }));
  CHECK_FALSE(queue(4).held().contains(id_of(2)));

  const cluster::SetAsideReport report = set_aside(5, "fan-out");
  auto file = cluster::SetAsideReader::open(disk, cluster::set_aside_path("store", report.file));
  REQUIRE(file);
  cluster::Messages saved;
  while (const auto message = file->next()) saved.push_back(*message);
  CHECK(saved == sent(1, 100, 2));
}

TEST_CASE_FIXTURE(FanOutRig, "no message is confirmed as a reference to a payload that reads as damaged") {
  start();
  await(queue(1), queue(1).append(sent(1, 1)));
  const auto [path, offset] = locate("<1>..");
  disk.flip_bit(path, offset + 100);
  await(queue(2), queue(2).append(sent(1, 1)));
  cut_power();
  start();
  CHECK(read_all(queue(2)) == sent(1, 1));
}

TEST_CASE_FIXTURE(FanOutRig, "references are written again with their payload after a sync that lacked room") {
  start();
  fan_out(1, 1);
  disk.fail_syncs(2, ENOSPC);
  fan_out(2, 2);
  cut_power();
  start();
  CHECK(copies_on_disk("<2>..") == 1);
  check_all_hold(sent(1, 3));
}

TEST_CASE_FIXTURE(FanOutRig, "shared payloads are found without a checkpoint") {
  start();
  fan_out(1, 100);
  kill();
  for (const char* path : {"store/checkpoint-0", "store/checkpoint-1"}) disk.remove(path);
  start();
  check_all_hold(sent(1, 100));
}

TEST_CASE("no flipped bit changes a replica that shares payloads and leaves its id") {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    CAPTURE(seed);
    FanOutRig rig(seed);
    rig.options.journal_bytes = 32 << 10;
    rig.queues = 3;
    rig.body_bytes = 200;
    rig.start();
    rig.fan_out(1, 80);
    const ReplicaId before = rig.store->id();
    rig.kill();
    REQUIRE(rig.disk.flip_random_bit());
    rig.start();

    const cluster::Messages all = rig.sent(1, 80);
    for (std::uint64_t id = 1; id <= rig.queues; ++id) {
      const cluster::Messages found = rig.read_all(rig.queue(id));
      REQUIRE(found.size() >= 79);
      REQUIRE((rig.queue(id).id() != before || found == all));
      REQUIRE(std::ranges::all_of(found, [&](const auto& message) { return message == all[message.id.counter - 1]; }));
    }
  }
}

}  // namespace
}  // namespace warren::test
