#include <algorithm>
#include <string>
#include <vector>

#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

struct SegmentRig : StoreRig {
  SegmentRig() {
    start();
    publish(queue(), 1, 500);
    REQUIRE(close());
    segment = locate("<20>").first;
    REQUIRE(segment.starts_with("store/segment-"));
    bytes = disk.contents(segment);
  }

  void put(const std::string& path, const std::string& contents) { disk.create(path)->write(0, contents); }
  std::vector<std::string> paths_with(const std::string& part) const {
    std::vector<std::string> paths = disk.paths();
    std::erase_if(paths, [&](const std::string& path) { return path.find(part) == std::string::npos; });
    return paths;
  }
  void remove_all(const std::string& part) {
    for (const std::string& path : paths_with(part)) disk.remove(path);
  }

  std::string segment;
  std::string bytes;
};

TEST_CASE_FIXTURE(SegmentRig, "a segment that was away while the store ran is kept when it is put back") {
  start();
  disk.remove(segment);
  REQUIRE(time.run_until([&] { return !queue().held().contains(id_of(20)); }, 60s));
  put(segment, bytes);
  SUBCASE("just before a crash") { kill(); }
  SUBCASE("before the store writes it off") {
    publish(queue(), 501, 200);
    REQUIRE(close());
  }
  start();

  // If the crash came before the loss was stored, the segment is simply in use again.
  CHECK(disk.contents(queue().held().contains(id_of(20)) ? segment : segment + ".kept-1") == bytes);
}

TEST_CASE_FIXTURE(SegmentRig, "a segment that was away for one start is kept when it is put back") {
  disk.remove(segment);
  start();
  REQUIRE_FALSE(queue().held().contains(id_of(20)));
  SUBCASE("while the checkpoint still lists it") { kill(); }
  SUBCASE("after the store has written it off") {
    publish(queue(), 501, 200);
    REQUIRE(close());
  }
  put(segment, bytes);
  for (int starts = 0; starts < 2; ++starts) {
    start();
    REQUIRE(close());
  }

  REQUIRE(paths_with(segment) == std::vector{segment + ".kept-1"});
  CHECK(disk.contents(segment + ".kept-1") == bytes);
  CHECK(paths_with("missing-").empty());
}

TEST_CASE_FIXTURE(SegmentRig, "segments without any checkpoint or journal are refused, and stay") {
  const VirtualDisk whole = disk.copy();
  remove_all("journal-");
  remove_all("checkpoint-");
  const Result<> refused = try_start();
  REQUIRE_FALSE(refused);
  CHECK(refused.error().message.find("put those back") != std::string::npos);
  CHECK(disk.contents(segment) == bytes);

  disk.restore(whole, "store/journal-");
  start();
  CHECK(read_all(queue()) == numbered_messages(1, 500));
}

TEST_CASE_FIXTURE(SegmentRig, "a segment of another store is kept") {
  disk.wipe();
  start();
  kill();
  put(segment, bytes);
  start();
  CHECK(disk.contents(segment + ".kept-1") == bytes);
}

TEST_CASE_FIXTURE(SegmentRig, "a segment that a crash left behind is deleted, unless other files are damaged") {
  start();
  queue().remove(ids_from(1, 500));
  await(queue(), queue().barrier());
  REQUIRE(time.run_until([&] { return paths_with(segment).empty(); }));
  REQUIRE(close());
  put(segment, bytes);

  SUBCASE("sound") {
    put("store/segment-0000009999", std::string(100, '\0'));
    start();
    CHECK(paths_with(segment).empty());
    CHECK(paths_with("9999").empty());
  }
  SUBCASE("damaged") {
    remove_all("journal-");
    start();
    CHECK(disk.contents(segment + ".kept-1") == bytes);
  }
}

}  // namespace
}  // namespace warren::test
