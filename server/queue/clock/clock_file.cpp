#include "server/queue/clock/clock_file.hpp"

#include "base/log.hpp"

namespace warren::server {

ClockRecord ClockFile::read() const {
  std::string cause = "it is damaged";
  try {
    if (const auto record = file_.read()) return *record;
  } catch (const cluster::DiskError& error) {
    cause = error.what();
  }
  log::warning("ignoring {}, and trusting this node's clock: {}", file_.path(), cause);
  return {};
}

Result<> ClockFile::write(const ClockRecord& record) const {
  try {
    file_.write(record);
    return {};
  } catch (const cluster::DiskError& error) {
    return Error{ErrorCode::Unavailable, error.what()};
  }
}

}  // namespace warren::server
