// The input spoils the files of a real store. It must still open, yield no message that was not published, and work.
#include <fuzzer/FuzzedDataProvider.h>

#include "cluster/storage/files/records.hpp"
#include "tests/fuzz/support/round_trip.hpp"
#include "tests/unit/cluster_storage/store_rig.hpp"

namespace warren::test {
namespace {

using Image = std::vector<std::pair<std::string, std::string>>;

Image make_image() {
  StoreRig rig;
  rig.start();
  for (std::uint64_t first = 1; first < 120; first += 20) {
    rig.publish(rig.queue(1), first, 20);
    rig.publish(rig.queue(2), first, 20);
    rig.queue(2).remove(ids_from(first + 3, 9));
  }
  rig.await(rig.queue(2), rig.queue(2).renew_id());
  Image image;
  for (const std::string& path : rig.disk.paths()) image.emplace_back(path, rig.disk.contents(path));
  return image;
}

void spoil(Image& image, FuzzedDataProvider& input) {
  const auto up_to = [&](std::size_t most) { return input.ConsumeIntegralInRange<std::size_t>(0, most); };
  const std::size_t victim = up_to(image.size() - 1);
  std::string& bytes = image[victim].second;
  const std::size_t offset = up_to(bytes.size());
  const auto overwrite = [&](const std::string& with) { bytes.replace(offset, with.size(), with); };
  switch (up_to(3)) {
    case 0:
      overwrite(input.ConsumeRandomLengthString(600));
      break;
    case 1: {
      const std::string& source = image[up_to(image.size() - 1)].second;
      const std::size_t from = up_to(source.size());
      overwrite(source.substr(from, up_to(source.size())));
      break;
    }
    case 2:
      bytes.resize(offset);
      break;
    default:
      image.erase(image.begin() + static_cast<std::ptrdiff_t>(victim));
  }
}

}  // namespace

void fuzz(std::string_view bytes) {
  decode_twice<cluster::RecordBody>(bytes);  // In a file, its checksum would turn it away first.

  static const Image sound = make_image();
  FuzzedDataProvider input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  Image image = sound;
  while (input.remaining_bytes() > 0 && !image.empty()) spoil(image, input);

  StoreRig rig(2);
  for (const auto& [path, contents] : image) rig.disk.create(path)->write(0, contents);
  if (const Result<> started = rig.try_start(); !started) {
    REQUIRE(started.error().code == ErrorCode::PreconditionFailed);  // It has come to look like a newer format.
    return;
  }
  for (const std::uint64_t queue : {1U, 2U}) {
    for (const cluster::Message& message : rig.read_all(rig.queue(queue))) {
      REQUIRE((message == numbered_message(message.id.counter)));
    }
  }
  rig.publish(rig.queue(3), 1, 60);
  rig.kill();
  rig.start();
  REQUIRE((rig.read_all(rig.queue(3)) == numbered_messages(1, 60)));
}

}  // namespace warren::test
