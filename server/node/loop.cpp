#include "server/node/loop.hpp"

#include "base/overloaded.hpp"
#include "cluster/consensus/cluster.hpp"
#include "cluster/storage/store.hpp"

namespace warren::server {

Loop::Loop(const Setup& setup)
    : dispatcher(setup.executor, {setup.cluster.consensus().view()->self, setup.index},
                 setup.cluster.connections(setup.index), setup.targets),
      context{setup.executor,
              dispatcher,
              setup.metadata,
              setup.cluster.consensus(),
              setup.clock,
              setup.index,
              setup.cluster.consensus().view()},
      live_topics(context, setup.live_filters),
      gateway(context, setup.origin, live_topics, setup.queues_per_slice),
      host(context, gateway, setup.store.replicas(setup.index), setup.loop_count, setup.queues_per_slice,
           setup.store.recovered_queues()),
      rpc(context) {}

void Loop::on_message(LoopMessage loop_message) {
  std::visit(Overloaded{
                 [&](ToLink& update) { gateway.on(loop_message.queue, std::move(update)); },
                 [&](StreamPage& page) { gateway.on(loop_message.queue, std::move(page)); },
                 [&](DirectReply& reply) { gateway.on(reply); },
                 [&](StillReopening& notice) { host.on(notice); },
                 [&](RpcMessage& message) { rpc.on(loop_message.from.node, std::move(message)); },
                 [&](live::Message& message) { live_topics.on(loop_message.from, message); },
                 [&](auto&) { host.on(std::move(loop_message)); },
             },
             loop_message.body);
}

void Loop::on_connection_reset(NodeId peer) {
  host.on_connection_reset(peer);
  gateway.on_connection_reset(peer);
  live_topics.on_connection_reset(peer);
  rpc.on_connection_reset(peer);
}

void Loop::on_view(const cluster::ClusterViewPtr& view) {
  context.view = view;
  host.on_view();
  gateway.on_view();
  live_topics.on_view();
  rpc.on_view();
  sessions->on_view(view);
}

void Loop::on_changes(const Changes& changes) {
  host.on_changes(changes);
  gateway.on_changes(changes);
  sessions->on_changes(changes);
}

}  // namespace warren::server
