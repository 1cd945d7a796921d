#include "tests/simulation/harness/disk_reader.hpp"

#include <doctest/doctest.h>

#include "base/log.hpp"
#include "cluster/storage/background/set_aside.hpp"
#include "cluster/storage/recovery.hpp"
#include "server/message/envelope.hpp"
#include "server/queue/messages/markers.hpp"

namespace warren::test {

namespace {

StoredMessages recoverable_from(VirtualDisk copy) {
  cluster::DataFiles files(copy, "messages");
  cluster::Checkpoints checkpoints(copy, "messages");
  Random random(1);
  const auto recovered = cluster::recover_store(files, checkpoints, random, 4096);
  REQUIRE(recovered);

  StoredMessages found;
  for (const auto& [queue, index] : recovered->inventory.queues) {
    cluster::IdSet lost;
    for (const auto& [first, part] : index.parts()) {
      for (const cluster::Message& message : index.load(files, part, lost)) {
        if (message.priority != server::marker_priority)
          found.emplace(queue, server::Envelope::of(message.payload).body);
      }
    }
  }
  return found;
}

}  // namespace

StoredMessages readable_messages(const VirtualDisk& disk) {
  // What recovery says of a copy would pass for the node's own words.
  const bool logs = log::enabled(log::Level::Error);
  const bool debugs = log::enabled(log::Level::Debug);
  log::set_level(log::Level::Off);
  StoredMessages readable = recoverable_from(disk.copy());
  const StoredMessages after_power_cut = recoverable_from(disk.copy_of_synced());
  if (logs) log::set_level(debugs ? log::Level::Debug : log::Level::Info);
  std::erase_if(readable, [&](const auto& message) { return !after_power_cut.contains(message); });
  return readable;
}

std::vector<std::string> set_aside_bodies(VirtualDisk& disk) {
  std::vector<std::string> bodies;
  for (const std::uint64_t number : cluster::list_set_aside(disk, "messages")) {
    auto reader = cluster::SetAsideReader::open(disk, cluster::set_aside_path("messages", number));
    REQUIRE(reader);
    while (const auto message = reader->next()) bodies.emplace_back(server::Envelope::of(message->payload).body);
  }
  return bodies;
}

}  // namespace warren::test
