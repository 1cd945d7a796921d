// A connected socket as a Stream.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <memory>
#include <string>

#include "base/io/event_loop.hpp"
#include "base/io/tls.hpp"
#include "base/network.hpp"

namespace warren {

// These take the descriptor out of `socket`. `tls` may be null.
StreamPtr accepted_stream(EventLoop& loop, boost::asio::ip::tcp::socket socket, const TlsContext* tls);
StreamPtr connected_stream(EventLoop& loop, boost::asio::ip::tcp::socket socket, const TlsContext* tls,
                           const std::string& host);

}  // namespace warren
