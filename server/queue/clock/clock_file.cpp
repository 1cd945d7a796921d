#include "server/queue/clock/clock_file.hpp"

#include <xxhash.h>

#include <cstdint>
#include <memory>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::server {
namespace {

struct CheckedClockRecord {
  ClockRecord record;
  std::uint64_t checksum = 0;

  void fields(auto& visit) { visit(record, checksum); }
};

std::uint64_t checksum_of(const ClockRecord& record) {
  const std::string bytes = wire::encode(record);
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace

ClockRecord ClockFile::read() const {
  std::string cause = "it is damaged";
  try {
    const std::unique_ptr<cluster::File> file = files_.open(path());
    if (!file) return {};
    std::string bytes(sizeof(CheckedClockRecord), '\0');
    bytes.resize(file->read(0, bytes));
    const auto found = wire::decode<CheckedClockRecord>(bytes);
    if (found && found->checksum == checksum_of(found->record)) return found->record;
  } catch (const cluster::DiskError& error) {
    cause = error.what();
  }
  log::warning("ignoring {}, and trusting this node's clock: {}", path(), cause);
  return {};
}

// The record is overwritten in place, which takes no more room on a full disk. It lies within one sector, so a power
// cut leaves the old one or the new.
Result<> ClockFile::write(const ClockRecord& record) const {
  try {
    std::unique_ptr<cluster::File> file = files_.open(path());
    if (!file) file = files_.create(path());
    file->write(0, wire::encode(CheckedClockRecord{record, checksum_of(record)}));
    file->sync();
    files_.sync_directory(directory_);
    return {};
  } catch (const cluster::DiskError& error) {
    return Error{ErrorCode::Unavailable, error.what()};
  }
}

}  // namespace warren::server
