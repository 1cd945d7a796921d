#include "cluster/storage/background/occupancy.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "base/random.hpp"
#include "cluster/storage/files/checkpoint_codec.hpp"

namespace warren::cluster {
namespace {

void add_messages(Occupancy& occupancy, QueueId queue, FileId file, std::size_t count) {
  Extent extent{.file = file};
  IdRanges ids;
  MessageId id{Epoch(1), occupancy.edit(queue).highest().counter};
  for (std::size_t i = 0; i < count; ++i) {
    id = id.next();
    extent.add({.id = id}, {100});
    add_to(ids, id);
  }
  occupancy.edit(queue).hold(ids);
  occupancy.place(queue, std::move(extent));
}

void change_at_random(Occupancy& occupancy, Random& random) {
  const QueueId queue(1 + random.next() % 200);
  const std::uint64_t highest = occupancy.edit(queue).highest().counter;
  if (random.one_in(20)) {
    occupancy.erase(queue);
  } else if (highest == 0 || random.one_in(2)) {
    add_messages(occupancy, queue, {FileKind::Segment, random.next() % 50}, 1 + random.next() % 4);
  } else {
    occupancy.edit(queue).remove(IdRanges{{{Epoch(1), 1 + random.next() % highest}, 1}});
  }
}

TEST_CASE("what is kept up to date equals what a walk over every queue finds") {
  Random random(1);
  Inventory inventory;
  Occupancy occupancy(inventory);
  CheckpointEncoder encoder(1);
  for (int round = 0; round < 300; ++round) {
    CAPTURE(round);
    for (int change = 0; change < 10; ++change) change_at_random(occupancy, random);
    if (random.one_in(5)) occupancy.edit(QueueId(1000));  // A blank index, which the next measuring erases.

    const auto changed = occupancy.take_changed();
    const auto saved = decode_checkpoint(encoder.encode(inventory, changed ? &*changed : nullptr, 2), 2);
    REQUIRE(saved.value_or(Inventory()).queues.size() == inventory.queues.size());
    const auto is_same = [](const auto& a, const auto& b) {
      return a.first == b.first && a.second.held() == b.second.held() && a.second.highest() == b.second.highest();
    };
    REQUIRE(std::ranges::equal(saved.value_or(Inventory()).queues, inventory.queues, is_same));

    std::map<FileId, std::uint64_t> measured;
    for (const auto& [id, file] : occupancy.measure()) measured[id] = file.usage.full_bytes;
    std::map<FileId, std::uint64_t> walked;
    for (const auto& [queue, index] : inventory.queues) {
      for (const auto& [first, part] : index.parts()) walked[part.extent.file] += part.live_bytes();
    }
    REQUIRE((measured == walked));

    const FileId file{FileKind::Segment, random.next() % 50};
    const std::vector<QueueId> listed = occupancy.queues_in({file});
    for (const auto& [queue, index] : inventory.queues) {
      if (index.shares().contains(file)) REQUIRE(std::ranges::binary_search(listed, queue));
    }
  }
}

TEST_CASE("work on one file, or a checkpoint after one change, concerns no other queue") {
  Inventory inventory;
  Occupancy occupancy(inventory);
  for (std::uint64_t queue = 1; queue <= 1000; ++queue)
    add_messages(occupancy, QueueId(queue), {FileKind::Segment, 1}, 1);
  occupancy.take_changed();

  add_messages(occupancy, QueueId(7), {FileKind::Journal, 1}, 1);

  CHECK(occupancy.queues_in({{FileKind::Journal, 1}}) == std::vector{QueueId(7)});
  CHECK(occupancy.take_changed() == std::set{QueueId(7)});
}

}  // namespace
}  // namespace warren::cluster
