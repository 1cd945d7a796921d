#include "base/io/transport.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

namespace warren {
namespace {

Transfer failed_transfer(Readiness needed) {
  if (errno == EAGAIN || errno == EINTR) return {.needs = needed};
  return {.end = std::error_code(errno, std::system_category())};
}

}  // namespace

Transport::~Transport() { ::close(descriptor_); }

// Ask the caller to wait after every read. That saves a call that would only return EAGAIN, and gives other sockets
// their turn.
Transfer Transport::read(std::span<char> space) {
  const ssize_t count = ::recv(descriptor_, space.data(), space.size(), MSG_DONTWAIT);
  if (count < 0) return failed_transfer(Readiness::Readable);
  if (count == 0) return {.end = std::error_code()};
  return {.bytes = static_cast<std::size_t>(count), .needs = Readiness::Readable};
}

Transfer Transport::write(std::string_view bytes) {
  const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0) return failed_transfer(Readiness::Writable);
  Transfer sent{.bytes = static_cast<std::size_t>(count)};
  if (sent.bytes < bytes.size()) sent.needs = Readiness::Writable;
  return sent;
}

void Transport::end_writing() { ::shutdown(descriptor_, SHUT_WR); }

bool Transport::peer_hung_up() const {
  pollfd probe{.fd = descriptor_, .events = POLLRDHUP, .revents = 0};
  return ::poll(&probe, 1, 0) > 0;
}

}  // namespace warren
