// A connected socket as a Stream.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <memory>
#include <optional>
#include <string>

#include "base/io/event_loop.hpp"
#include "base/io/tls.hpp"
#include "base/network.hpp"

namespace warren {

// These take the descriptor out of `socket`. `tls` may be null. With `plain_too` the client chooses whether to
// speak TLS, and StreamInfo::tls stays false.
StreamPtr accepted_stream(EventLoop& loop, boost::asio::ip::tcp::socket socket, const TlsContext* tls, bool plain_too,
                          const std::optional<boost::asio::ip::tcp::endpoint>& proxied_client);
StreamPtr connected_stream(EventLoop& loop, boost::asio::ip::tcp::socket socket, const TlsContext* tls,
                           const std::string& host);

}  // namespace warren
