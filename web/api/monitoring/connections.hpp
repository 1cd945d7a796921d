// Connections, channels and consumers, from every node.
#pragma once

#include <functional>

#include "server/stats/clients.hpp"
#include "web/context.hpp"
#include "web/request.hpp"

namespace warren::web {

using ConsumerFilter =
    std::function<bool(const server::session::ConnectionReport&, const server::session::ConsumerReport&)>;

Json describe_consumers(Context& context, const server::ClientSnapshot& clients, const ConsumerFilter& keep);

}  // namespace warren::web
