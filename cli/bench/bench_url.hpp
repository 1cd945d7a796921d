// The broker that a benchmark is to load.
#pragma once

#include <string_view>

#include "server/amqp/client/client.hpp"

namespace warren::cli {

// amqp://USER:PASSWORD@HOST:PORT/VHOST, of which every part may be left out. It takes what people type at a prompt, and
// so more than Uri::parse does.
Result<server::amqp::Client::Options> parse_bench_url(std::string_view url);

}  // namespace warren::cli
