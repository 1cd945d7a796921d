#include "base/io/resolver.hpp"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <thread>

namespace warren {

Resolution resolve_now(const std::string& host) {
  using Lookup = boost::asio::ip::tcp::resolver;
  boost::asio::io_context context;
  boost::system::error_code failure;
  Resolution resolution;
  for (const auto& entry : Lookup(context).resolve(host, "0", Lookup::numeric_service, failure)) {
    resolution.addresses.push_back(entry.endpoint().address());
  }
  std::ranges::sort(resolution.addresses, std::less(), &boost::asio::ip::address::is_v6);
  if (failure) resolution.failure = failure;
  return resolution;
}

// Callers that ask for one name share its look-up, so retries against a dead name server do not pile up threads.
std::shared_ptr<void> Resolver::resolve(const std::string& host, Callback done) {
  const std::lock_guard lock(mutex_);
  if (!waiting_.contains(host)) {
    try {
      std::thread([self = shared_from_this(), host] { self->announce(host, self->look_up_(host)); }).detach();
    } catch (const std::system_error& no_thread) {
      done({.failure = no_thread.code()});
      return nullptr;
    }
  }
  const std::uint64_t request = ++requests_;
  waiting_[host].emplace(request, std::move(done));

  const auto withdraw = [self = shared_from_this(), host, request](void*) {
    const std::lock_guard withdrawing(self->mutex_);
    if (const auto found = self->waiting_.find(host); found != self->waiting_.end()) found->second.erase(request);
  };
  return {nullptr, withdraw};
}

void Resolver::announce(const std::string& host, const Resolution& resolution) {
  const std::lock_guard lock(mutex_);
  const auto callers = waiting_.extract(host);
  for (const auto& [request, done] : callers.mapped()) done(resolution);
}

}  // namespace warren
