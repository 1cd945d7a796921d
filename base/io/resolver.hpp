// Looks host names up, each on a thread of its own, so that a name that hangs delays no other. Any thread may call it.
#pragma once

#include <boost/asio/ip/address.hpp>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace warren {

struct Resolution {
  std::vector<boost::asio::ip::address> addresses;  // IPv4 first.
  std::error_code failure;
};

// Blocks.
Resolution resolve_now(const std::string& host);

class Resolver : public std::enable_shared_from_this<Resolver> {
 public:
  using Callback = std::function<void(const Resolution&)>;
  using LookUp = std::function<Resolution(const std::string& host)>;

  explicit Resolver(LookUp look_up = resolve_now) : look_up_(std::move(look_up)) {}

  // `done` runs on another thread, under the resolver's lock, unless the returned token has been destroyed.
  [[nodiscard]] std::shared_ptr<void> resolve(const std::string& host, Callback done);

 private:
  void announce(const std::string& host, const Resolution& resolution);

  LookUp look_up_;
  std::mutex mutex_;
  std::map<std::string, std::map<std::uint64_t, Callback>> waiting_;
  std::uint64_t requests_ = 0;
};

}  // namespace warren
