#include "server/queue/clock_file.hpp"

#include <xxhash.h>

#include <cstdint>
#include <memory>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::server {
namespace {

struct ClockRecord {
  Milliseconds lead{};
  std::uint64_t checksum = 0;

  static ClockRecord of(Milliseconds lead) { return {lead, XXH3_64bits(&lead, sizeof lead)}; }
  void fields(auto& visit) { visit(lead, checksum); }
};

}  // namespace

Milliseconds ClockFile::read() const {
  std::string cause = "it is damaged";
  try {
    const std::unique_ptr<cluster::File> file = files_.open(path());
    if (!file) return {};
    std::string bytes(sizeof(ClockRecord), '\0');
    bytes.resize(file->read(0, bytes));
    const auto record = wire::decode<ClockRecord>(bytes);
    if (record && record->checksum == ClockRecord::of(record->lead).checksum) return record->lead;
  } catch (const cluster::DiskError& error) {
    cause = error.what();
  }
  log::warning("ignoring {}, and trusting this node's clock: {}", path(), cause);
  return {};
}

// The record is overwritten in place. It lies within one sector, so a power cut leaves the old one or the new.
Result<> ClockFile::write(Milliseconds lead) const {
  try {
    std::unique_ptr<cluster::File> file = files_.open(path());
    if (!file) file = files_.create(path());
    file->write(0, wire::encode(ClockRecord::of(lead)));
    file->sync();
    files_.sync_directory(directory_);
    return {};
  } catch (const cluster::DiskError& error) {
    return Error{ErrorCode::Unavailable, error.what()};
  }
}

}  // namespace warren::server
