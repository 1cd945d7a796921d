#include "cluster/storage/files/owner_stamp.hpp"

#include <utility>

#include "base/check.hpp"
#include "base/wire.hpp"
#include "cluster/storage/files/records.hpp"

namespace warren::cluster {
namespace {

// A block for each copy, so that writing one cannot tear the other.
constexpr std::size_t stamp_copy_bytes = 4096;

struct StampCopy {
  std::uint64_t number = 0;
  std::string value;
  std::uint64_t checksum = 0;

  std::uint64_t expected_checksum() const { return checksum_of(value) + number; }
  void fields(auto& visit) { visit(number, value, checksum); }
};

}  // namespace

OwnerStamp::OwnerStamp(FileSystem& system, std::string directory) : system_(system), directory_(std::move(directory)) {
  const auto file = system_.open(path());
  if (!file) return;
  file->sync();  // After a kill, what is about to be read may be only in the page cache.
  file->drop_cache();
  for (std::size_t index = 0; index < 2; ++index) {
    std::string bytes(stamp_copy_bytes, '\0');
    bytes.resize(file->read(index * stamp_copy_bytes, bytes));
    StampCopy copy;
    wire::Reader reader(bytes);
    reader(copy);  // The rest of the block is padding.
    if (!reader.ok() || copy.checksum != copy.expected_checksum() || copy.number <= number_) continue;
    number_ = copy.number;
    value_ = std::move(copy.value);
    expendable_ = 1 - index;
  }
}

void OwnerStamp::save(std::string_view value) {
  WARREN_CHECK(value.size() <= most_bytes, "an owner stamp is small");
  StampCopy copy{.number = ++number_, .value = std::string(value)};
  copy.checksum = copy.expected_checksum();
  std::string bytes = wire::encode(copy);
  bytes.resize(stamp_copy_bytes);

  auto file = system_.open(path());
  if (!file) file = system_.create(path());
  for (int written = 0; written < 2; ++written) {
    file->write(expendable_ * stamp_copy_bytes, bytes);
    file->sync();
    expendable_ = 1 - expendable_;
  }
  system_.sync_directory(directory_);
  value_ = std::move(copy.value);
}

}  // namespace warren::cluster
