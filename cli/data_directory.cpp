#include "cli/data_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "cli/command.hpp"
#include "cluster/storage/file_system.hpp"

namespace warren::cli {

// The lock is on the directory itself: there is no lock file to delete by mistake, and a directory that is then
// refused has not been touched.
DataDirectory::DataDirectory(const std::filesystem::path& path) {
  const auto unusable = [&](std::string_view cause) {
    return Failure(fmt::format("cannot use the data directory {}: {}", path.string(), cause));
  };
  ::umask(S_IRWXG | S_IRWXO);
  try {
    if (!std::filesystem::exists(path)) cluster::make_posix_file_system()->make_directory(path);
  } catch (const std::system_error& failure) {
    throw unusable(failure.code().message());
  }

  descriptor_ = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ >= 0 && ::access(path.c_str(), W_OK | X_OK) == 0 && ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
    return;
  }
  const int cause = errno;
  ::close(descriptor_);
  throw unusable(cause == EWOULDBLOCK ? "it is locked by another Warren process"
                                      : std::generic_category().message(cause));
}

DataDirectory::~DataDirectory() { ::close(descriptor_); }

}  // namespace warren::cli
