// IP addresses as streams report them.
#pragma once

#include <boost/asio/ip/address.hpp>
#include <cstdint>

#include "base/network.hpp"

namespace warren {

// A listener on [::] sees IPv4 clients as ::ffff:a.b.c.d.
inline boost::asio::ip::address unmapped(const boost::asio::ip::address& address) {
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address;
  return boost::asio::ip::make_address_v4(boost::asio::ip::v4_mapped, address.to_v6());
}

// Takes the stream to be from the client that a proxy names. A proxy's own loopback is this machine's only if the proxy
// is on this machine.
inline void attribute_to(StreamInfo& stream, const boost::asio::ip::address& client, std::uint16_t port) {
  stream.remote = {unmapped(client).to_string(), port};
  stream.loopback = stream.loopback && unmapped(client).is_loopback();
}

}  // namespace warren
