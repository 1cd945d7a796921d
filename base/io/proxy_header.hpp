// The header of the PROXY protocol, with which a load balancer names the client before it passes on the client's bytes.
// Version 1 is a line of text, and version 2 is binary.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <cstddef>
#include <optional>
#include <string_view>

#include "base/result.hpp"

namespace warren {

// How many more bytes are sure to be part of the header that begins with `start`, so that a reader need never take one
// of the client's. Zero if the header is complete, or is none.
std::size_t proxy_header_bytes_missing(std::string_view start);

// The client's address. Nothing if the connection is the proxy's own, such as a health check, or is not over TCP.
Result<std::optional<boost::asio::ip::tcp::endpoint>> parse_proxy_header(std::string_view header);

}  // namespace warren
