// What a master or a node reads back may be unreadable. It then goes on without it, and says so.
#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/log.hpp"
#include "base/wire.hpp"
#include "server/queue/clock/clock_file.hpp"
#include "server/queue/master/successor_note.hpp"
#include "server/queue/messages/markers.hpp"
#include "tests/support/virtual_disk.hpp"

namespace warren::server {
namespace {

std::string log_of(const Task& action) {
  std::FILE* capture = std::tmpfile();
  REQUIRE(capture != nullptr);
  const int real_stderr = dup(STDERR_FILENO);
  dup2(fileno(capture), STDERR_FILENO);
  log::set_level(log::Level::Info);
  action();
  log::set_level(log::Level::Off);
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);

  std::string text(4096, '\0');
  REQUIRE(std::fseek(capture, 0, SEEK_SET) == 0);
  text.resize(std::fread(text.data(), 1, text.size(), capture));
  REQUIRE(std::fclose(capture) == 0);
  return text;
}

bool mentions(const std::string& log, std::string_view words) { return log.find(words) != std::string::npos; }

TEST_CASE("an unreadable marker is logged with its queue and its id") {
  cluster::Message marker = message_of(std::vector<IdDigest>{{1, 2}}, {}, true);
  marker.id = {Epoch(3), 17};
  CHECK(log_of([&] { CHECK(read_marker(marker, "queue 'orders'").has_value()); }).empty());

  marker.payload = Bytes::copy_of(marker.payload.view().substr(0, 9));
  const std::string log = log_of([&] { CHECK_FALSE(read_marker(marker, "queue 'orders'").has_value()); });
  CHECK(mentions(log, "queue 'orders': cannot read marker 3.17"));
}

TEST_CASE("an unreadable successor note is logged, and a missing one is not") {
  const Queue queue{.vhost = "/", .name = "orders"};
  const SuccessorNote note{.had_consumers = true, .with_consumers = {{cluster::OriginId(7), {NodeId(1), BootId(2)}}}};
  const std::string encoded = wire::encode(note, level_2);
  CHECK(log_of([&] { CHECK(SuccessorNote::read(encoded, queue) == note); }).empty());
  CHECK(log_of([&] { CHECK(SuccessorNote::read("", queue) == SuccessorNote{}); }).empty());

  const std::string log = log_of([&] { CHECK(SuccessorNote::read(encoded.substr(0, 3), queue) == SuccessorNote{}); });
  CHECK(mentions(log, "queue 'orders' in vhost '/': cannot read the last master's note"));
}

TEST_CASE("a damaged clock file is logged, and corrects nothing") {
  test::VirtualDisk disk(1);
  disk.make_directory("messages");
  const ClockFile file(disk, "messages");
  const ClockRecord record{2h, WallTime(1'700'000'000s)};
  REQUIRE(file.write(record));
  disk.cut_power(test::VirtualDisk::Unsynced::Dropped);
  CHECK(file.read() == record);

  disk.flip_bit("messages/clock-0", 2);
  CHECK(mentions(log_of([&] { CHECK(file.read() == ClockRecord{}); }), "ignoring messages/clock-0"));
}

}  // namespace
}  // namespace warren::server
