#include "cluster/consensus/store/sqlite_room.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr std::uintmax_t claimed_log_bytes = std::uintmax_t{8} << 20;
constexpr off_t usual_log_bytes = off_t{4200} << 10;

// A sync that gives a file new blocks must also commit the file system's own journal, which takes several times as
// long. SQLite reads no further than the last frame whose checksum holds, so it never sees the zeros.
bool fill_with_zeros(int descriptor, off_t end) {
  const off_t start = ::lseek(descriptor, 0, SEEK_END);
  if (start < 0 || start >= end) return start >= 0;
  const std::string zeros(std::size_t{64} << 10, '\0');
  for (off_t at = start; at < end; at += std::ssize(zeros)) {
    if (::pwrite(descriptor, zeros.data(), zeros.size(), at) != std::ssize(zeros)) return false;
  }
  return true;
}

}  // namespace

// SQLite holds no lock on this file, so closing it here releases none.
void claim_room(const std::string& write_ahead_log) {
  std::error_code ignored;
  const auto bytes =
      static_cast<off_t>(std::min(claimed_log_bytes, std::filesystem::space(write_ahead_log, ignored).capacity / 8));
  const int descriptor = ::open(write_ahead_log.c_str(), O_WRONLY | O_CLOEXEC);
  const bool allocated = descriptor >= 0 && ::fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0;
  // On a file system that cannot allocate ahead, only writing claims the room.
  if (descriptor < 0 || (!allocated && errno != EOPNOTSUPP) ||
      !fill_with_zeros(descriptor, allocated ? std::min(bytes, usual_log_bytes) : bytes)) {
    log::debug("no room is set aside for {}: {}", write_ahead_log, std::generic_category().message(errno));
  }
  if (descriptor >= 0) ::close(descriptor);
}

}  // namespace warren::cluster
