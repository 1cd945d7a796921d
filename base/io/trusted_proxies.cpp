#include "base/io/trusted_proxies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <optional>

#include "base/io/ip_address.hpp"
#include "base/text.hpp"

namespace warren {
namespace {

namespace ip = boost::asio::ip;

ip::address_v6 as_v6(const ip::address& address) {
  return address.is_v6() ? address.to_v6() : ip::make_address_v6(ip::v4_mapped, address.to_v4());
}

ip::address_v6::bytes_type network_of(const ip::address& address, unsigned short prefix_bits) {
  return ip::network_v6(as_v6(address), prefix_bits).network().to_bytes();
}

// Some proxies add the port, as in 192.0.2.1:443 or [2001:db8::1]:443.
std::optional<ip::address> forwarded_address(std::string_view entry) {
  if (entry.starts_with('[')) {
    entry = entry.substr(1, entry.find(']') - 1);
  } else if (std::ranges::count(entry, ':') == 1) {
    entry = entry.substr(0, entry.find(':'));
  }
  boost::system::error_code malformed;
  const ip::address address = ip::make_address(entry, malformed);
  return malformed ? std::nullopt : std::optional(address);
}

}  // namespace

Result<> TrustedProxies::add(std::string_view range) {
  constexpr unsigned short v6_bits = 128;
  constexpr unsigned short bits_before_v4 = 96;
  boost::system::error_code malformed;
  const auto keep = [&](const ip::address& address, unsigned short prefix_bits) {
    if (!malformed) ranges_.push_back({network_of(address, prefix_bits), prefix_bits});
  };
  if (range.find('/') == std::string_view::npos) {
    keep(ip::make_address(range, malformed), v6_bits);
  } else if (range.find(':') == std::string_view::npos) {
    const ip::network_v4 network = ip::make_network_v4(std::string(range), malformed);
    keep(network.address(), bits_before_v4 + network.prefix_length());
  } else {
    const ip::network_v6 network = ip::make_network_v6(std::string(range), malformed);
    keep(network.address(), network.prefix_length());
  }
  if (!malformed) return {};
  return Error{ErrorCode::Invalid,
               fmt::format("expected an IP address or a range such as 10.0.0.0/8, not '{}'", range)};
}

bool TrustedProxies::includes(std::string_view host) const {
  boost::system::error_code malformed;
  const ip::address address = ip::make_address(host, malformed);
  return !malformed && std::ranges::any_of(ranges_, [&](const Range& range) {
    return network_of(address, range.prefix_bits) == range.network;
  });
}

StreamInfo TrustedProxies::client_behind(StreamInfo peer, std::string_view forwarded_for) const {
  // A proxy on this machine that was left off the list, as by dialling ::1 and not 127.0.0.1, must not make its clients
  // local.
  if (!empty() && !forwarded_for.empty() && !includes(peer.remote.host)) peer.loopback = false;
  for (auto entries = text::split_words(forwarded_for, ','); !entries.empty() && includes(peer.remote.host);
       entries.pop_back()) {
    const auto client = forwarded_address(entries.back());
    if (!client) {
      peer.loopback = false;  // It is somebody whom the proxy does not name, and not the proxy itself.
      break;
    }
    attribute_to(peer, *client, 0);
  }
  return peer;
}

}  // namespace warren
