#include "cluster/storage/files/shared_payloads.hpp"

#include <algorithm>
#include <string_view>

namespace warren::cluster {
namespace {

// The first few of some places, and the part of the file that covers them.
struct PayloadRun {
  std::size_t places = 0;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// A payload keeps all that was read with it in memory, so a run passes over no more than about what it uses.
PayloadRun first_run_of(std::span<const PayloadPlace> places) {
  PayloadRun run{1, places.front().offset, places.front().offset + places.front().bytes};
  for (const PayloadPlace& place : places.subspan(1)) {
    const std::uint64_t end = std::max(run.end, place.offset + place.bytes);
    const bool near = place.offset >= run.begin && place.offset <= run.end + bytes_before_payload + place.bytes;
    if (!near || end - run.begin > Extent::most_bytes) break;
    run = {run.places + 1, run.begin, end};
  }
  return run;
}

}  // namespace

std::vector<Bytes> read_payloads(File& file, std::span<const PayloadPlace> places, ReadFrom from) {
  std::vector<Bytes> payloads;
  payloads.reserve(places.size());
  while (!places.empty()) {
    const PayloadRun run = first_run_of(places);
    if (from == ReadFrom::Disk) file.drop_cache(run.begin, run.end - run.begin);
    Bytes window = Bytes::uninitialised(run.end - run.begin);
    const std::string_view read = window.view().substr(0, file.read(run.begin, {window.writable(), window.size()}));
    for (const PayloadPlace& place : places.first(run.places)) {
      const auto start = std::min<std::size_t>(place.offset - run.begin, read.size());
      const std::string_view payload = read.substr(start, place.bytes);
      const bool sound =
          payload.size() == place.bytes && static_cast<std::uint32_t>(checksum_of(payload)) == place.check;
      payloads.push_back(sound ? window.share(payload) : Bytes());
    }
    places = places.subspan(run.places);
  }
  return payloads;
}

std::vector<PayloadPlace> referenced_places(const FoundMessages& found) {
  std::vector<PayloadPlace> places;
  for (const FoundMessage& each : found) {
    if (each.is_reference) places.push_back(each.place);
  }
  return places;
}

void PayloadChecker::check(File& file, std::vector<PayloadPlace> places) {
  std::erase_if(places, [this](const PayloadPlace& place) { return sound_.contains(place); });
  const std::vector<Bytes> payloads = read_payloads(file, places, from_);
  for (std::size_t i = 0; i < places.size(); ++i) {
    sound_.emplace(places[i], !payloads[i].empty());
    bytes_read_ += places[i].bytes;
  }
}

bool PayloadChecker::is_sound(File& file, const PayloadPlace& place) {
  if (const auto known = sound_.find(place); known != sound_.end()) return known->second;
  check(file, {place});
  return sound_.at(place);
}

}  // namespace warren::cluster
