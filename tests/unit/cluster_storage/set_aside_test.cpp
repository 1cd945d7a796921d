#include "cluster/storage/background/set_aside.hpp"

#include <doctest/doctest.h>

#include <cerrno>

#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

cluster::Messages read_to_end(cluster::SetAsideReader& reader) {
  cluster::Messages messages;
  while (auto message = reader.next()) messages.push_back(std::move(*message));
  return messages;
}

TEST_CASE_FIXTURE(StoreRig, "messages that are set aside outlast their replica and a power cut") {
  start();
  publish(queue(), 1, 300);
  publish(queue(), 301, 10, false);
  SUBCASE("on a sound disk") {}
  SUBCASE("after a failed sync") {
    time.run_for(5s);
    disk.fail_syncs(1, EIO);
  }
  const cluster::SetAsideReport report = set_aside(1, "orders");
  destroy_queue(1);
  cut_power();
  start();

  CHECK(report.saved == 300);
  CHECK(report.without_room == 0);
  REQUIRE(cluster::list_set_aside(disk, "store") == std::vector{report.file});
  auto reader = cluster::SetAsideReader::open(disk, cluster::set_aside_path("store", report.file));
  REQUIRE(reader);
  CHECK(reader->caption() == "orders");
  CHECK(read_to_end(*reader) == numbered_messages(1, 300));
  CHECK(reader->unreadable_bytes() == 0);
}

TEST_CASE_FIXTURE(StoreRig, "the files that are set aside take at most a quarter of the disk, and the oldest stay") {
  constexpr std::uint64_t capacity = 320 << 10;
  start();
  publish(queue(), 1, 300);
  disk.set_capacity(capacity);
  const cluster::SetAsideReport first = set_aside(1, "first");
  const cluster::SetAsideReport second = set_aside(1, "second");
  const cluster::SetAsideReport third = set_aside(1, "third");

  CHECK(first.saved == 300);
  CHECK(second.saved > 0);
  CHECK(second.without_room > 0);
  CHECK(second.saved + second.without_room == 300);
  CHECK(third.without_room == 300);
  CHECK(cluster::list_set_aside(disk, "store") == std::vector{first.file, second.file});
  CHECK(disk.contents("store/set-aside-1").size() + disk.contents("store/set-aside-2").size() <= capacity / 4);
}

TEST_CASE_FIXTURE(StoreRig, "damage in a file that was set aside costs only the message that it hit") {
  start();
  publish(queue(), 1, 3);
  const std::string path = cluster::set_aside_path("store", set_aside(1, "orders").file);
  disk.flip_bit(path, disk.contents(path).find("<2>"));

  auto reader = cluster::SetAsideReader::open(disk, path);
  REQUIRE(reader);
  CHECK(read_to_end(*reader) == cluster::Messages{numbered_message(1), numbered_message(3)});
  CHECK(reader->unreadable_bytes() == cluster::record_bytes(numbered_message(2)));
}

}  // namespace
}  // namespace warren::test
