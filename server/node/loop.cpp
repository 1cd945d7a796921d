#include "server/node/loop.hpp"

#include "base/overloaded.hpp"
#include "cluster/consensus/cluster.hpp"
#include "cluster/storage/store.hpp"

namespace warren::server {

Loop::Loop(const Setup& setup)
    : switchboard(setup.executor, {setup.cluster.consensus().view()->self, setup.index},
                  setup.cluster.links(setup.index), setup.extensions),
      context{setup.executor,
              switchboard,
              setup.metadata,
              setup.cluster.consensus(),
              setup.clock,
              setup.index,
              setup.cluster.consensus().view()},
      gateway(context, setup.origin),
      host(context, gateway, setup.store.replicas(setup.index), setup.loop_count, setup.store.recovered_queues()),
      calls(context) {}

void Loop::on_parcel(Parcel parcel) {
  std::visit(Overloaded{
                 [&](Update& update) { gateway.on(parcel.queue, std::move(update)); },
                 [&](DirectReply& reply) { gateway.on(reply); },
                 [&](CallMessage& message) { calls.on(parcel.from.node, std::move(message)); },
                 [&](auto&) { host.on(std::move(parcel)); },
             },
             parcel.body);
}

void Loop::on_link_reset(NodeId peer) {
  host.on_link_reset(peer);
  gateway.on_link_reset(peer);
}

void Loop::on_view(const cluster::ClusterViewPtr& view) {
  context.view = view;
  host.on_view();
  gateway.on_view();
  sessions->on_view(view);
}

void Loop::on_changes(const Changes& changes) {
  host.on_changes(changes);
  gateway.on_changes(changes);
  sessions->on_changes(changes);
}

}  // namespace warren::server
