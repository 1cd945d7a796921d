#include <doctest/doctest.h>

#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

TEST_CASE_FIXTURE(StoreRig, "a distrusted store keeps its messages under new ids, through a power cut") {
  start();
  publish(queue(1), 1, 10);
  await(queue(2), queue(2).renew_id());
  const std::pair before(queue(1).id(), queue(2).id());

  REQUIRE(open());
  REQUIRE(store->distrust());
  const ReplicaId renewed = store->id();
  CHECK(renewed != before.first);
  CHECK(renewed != before.second);

  SUBCASE("at once") { store->start(); }
  SUBCASE("after a power cut") {
    cut_power();
    start();
  }
  for (const std::uint64_t id : {1U, 2U, 3U}) CHECK(queue(id).id() == renewed);
  CHECK(read_all(queue(1)) == numbered_messages(1, 10));
}

TEST_CASE_FIXTURE(StoreRig, "the owner stamp outlasts a power cut and a flipped bit") {
  REQUIRE(open());
  CHECK_FALSE(store->owner_stamp());
  REQUIRE(store->set_owner_stamp("first"));
  REQUIRE(store->set_owner_stamp("second"));
  cut_power();
  disk.flip_bit("store/owner-0", 13);

  start();
  CHECK(store->owner_stamp() == "second");
}

TEST_CASE("an interrupted change of the owner stamp leaves the old one or the new") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    StoreRig rig(seed);
    REQUIRE(rig.open());
    REQUIRE(rig.store->set_owner_stamp(std::string(900, 'a')));
    rig.disk.fail_after(seed % 5);
    CHECK_FALSE(rig.store->set_owner_stamp(std::string(900, 'b')));
    rig.cut_power(VirtualDisk::Unsynced::Torn);

    rig.start();
    CHECK((rig.store->owner_stamp() == std::string(900, 'a') || rig.store->owner_stamp() == std::string(900, 'b')));
  }
}

}  // namespace
}  // namespace warren::test
