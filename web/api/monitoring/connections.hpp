// Connections, channels and consumers, from every node.
#pragma once

#include <functional>

#include "cluster/consensus/cluster_view.hpp"
#include "server/stats/clients.hpp"
#include "web/request.hpp"

namespace warren::web {

using ConsumerFilter =
    std::function<bool(const server::session::ConnectionReport&, const server::session::ConsumerReport&)>;

Json describe_consumers(const server::ClientSnapshot& clients, const cluster::ClusterView& view,
                        const ConsumerFilter& keep);

}  // namespace warren::web
