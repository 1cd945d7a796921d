// All that lives on one event loop, and the way that news reaches each part. Call it on that loop.
#pragma once

#include <optional>

#include "server/node/courier_calls.hpp"
#include "server/node/switchboard.hpp"
#include "server/queue/link_gateway.hpp"
#include "server/queue/queue_host.hpp"
#include "server/session/registry.hpp"

namespace warren::cluster {
class Cluster;
class Store;
}  // namespace warren::cluster

namespace warren::server {

struct Loop final : Addressee {
  struct Setup {
    std::uint32_t index;
    std::size_t loop_count;
    Executor& executor;
    Metadata& metadata;
    cluster::Cluster& cluster;
    cluster::Store& store;
    const std::vector<Switchboard::Extension>& extensions;
    cluster::OriginId origin;
    ClusterClock& clock;
  };

  explicit Loop(const Setup& setup);

  void on_parcel(Parcel parcel) override;
  void on_link_reset(NodeId peer) override;
  void on_view(const cluster::ClusterViewPtr& view);
  void on_changes(const Changes& changes);

  Switchboard switchboard;
  LoopContext context;
  LinkGateway gateway;
  QueueHost host;
  CourierCalls calls;                         // Only the first loop's is used.
  std::optional<session::Registry> sessions;  // Made last, since it needs the first loop's calls.
};

}  // namespace warren::server
