#include "cluster/peers/loop_connections.hpp"

#include <algorithm>

namespace warren::cluster {

LoopConnections::LoopConnections(Network& network, Executor& loop, std::uint32_t index, Credentials credentials,
                                 PayloadTable& payloads)
    : network_(network), loop_(loop), index_(index), credentials_(std::move(credentials)), payloads_(payloads) {}

void LoopConnections::set_peers(ClusterId cluster, const std::vector<Identity>& peers) {
  credentials_.identity.cluster = cluster;
  std::erase_if(outbound_, [&](const Outbound& outbound) {
    const Identity& old = outbound.peer;
    const auto now = std::ranges::find(peers, old.node, &Identity::node);
    if (now != peers.end() && now->boot == old.boot)
      return now->address != old.address && !outbound.dialler->connection();
    for (auto& [source, inbound] : inbound_) {
      if (source.first == old.node && inbound.boot == old.boot) inbound.connection.reset();
    }
    return true;
  });
  for (const Identity& peer : peers) {
    const auto known = std::ranges::find(outbound_, peer.node, [](const Outbound& each) { return each.peer.node; });
    if (known == outbound_.end()) dial(peer);
  }
}

void LoopConnections::dial(const Identity& peer) {
  Dialler::Events events{
      .purpose = [this] { return DataPurpose{index_, ++last_serial_}; },
      .on_open =
          [this, node = peer.node](PeerConnection& connection) {
            if (connection.peer().identity.node != node) return;
            connection.send([](wire::Writer&) {});
            handler_->on_outbound_opened(node);
          },
      .on_frame = [](const Bytes&) {},
      .on_end = [](Dialler::End, const std::optional<Refusal>&) {},
  };
  outbound_.push_back({peer, std::make_unique<Dialler>(network_, loop_, credentials_, peer.address, events)});
}

PeerConnection* LoopConnections::connection_to(NodeId node) const {
  for (const Outbound& outbound : outbound_) {
    PeerConnection* connection = outbound.dialler->connection();
    if (connection && outbound.peer.node == node && connection->peer().identity.node == node) return connection;
  }
  return nullptr;
}

void LoopConnections::send(NodeId to, Lane lane, const std::function<void(wire::Writer&)>& encode) {
  PeerConnection* connection = connection_to(to);
  if (!connection) return;
  piece_bytes_ ? connection->send(lane, *piece_bytes_, payloads_, encode) : connection->send(encode);
}

void LoopConnections::reject(NodeId from, std::string_view what, std::string_view cause) {
  for (const auto& [source, inbound] : inbound_) {
    if (source.first == from && inbound.connection) inbound.connection->reject(what, cause);
  }
}

bool LoopConnections::understands(NodeId peer, FeatureLevel level) const {
  const PeerConnection* connection = connection_to(peer);
  return connection && connection->peer().identity.release.highest >= level;
}

bool LoopConnections::congested(NodeId to) const {
  constexpr std::size_t congested_bytes = std::size_t{16} << 20;
  const PeerConnection* connection = connection_to(to);
  return connection && connection->unsent_bytes() > congested_bytes;
}

bool LoopConnections::connected_both_ways(NodeId peer) const {
  const auto inbound = inbound_.lower_bound({peer, 0});
  return inbound != inbound_.end() && inbound->first.first == peer && inbound->second.connection && connection_to(peer);
}

void LoopConnections::exchange_heartbeats(int silent_beats_max) {
  for (const auto& [source, inbound] : inbound_) {
    if (inbound.connection) inbound.connection->send([](wire::Writer&) {});
  }
  for (const Outbound& outbound : outbound_) {
    const bool silent = connected_both_ways(outbound.peer.node) &&
                        connection_to(outbound.peer.node)->count_silent_tick() > silent_beats_max;
    if (silent) outbound.dialler->restart();
  }
}

void LoopConnections::hurry() {
  for (const Outbound& outbound : outbound_) {
    if (PeerConnection* connection = outbound.dialler->connection()) connection->hurry();
  }
}

void LoopConnections::adopt(const Hello& peer, StreamPtr stream) {
  if (!peer.data) return;
  const Identity& identity = peer.identity;
  // Drop the connections of the peer's earlier boot. It may have had more loops, so new connections might not replace
  // all.
  std::erase_if(inbound_, [&](const auto& entry) {
    return entry.first.first == identity.node && entry.second.boot != identity.boot;
  });
  Inbound& inbound = inbound_[{identity.node, peer.data->loop}];
  if (peer.data->serial < inbound.serial) return;  // A newer connection from that loop finished its handshake first.
  inbound = {
      identity.boot, peer.data->serial,
      std::make_unique<PeerConnection>(loop_, std::move(stream), static_cast<PeerConnectionOwner&>(*this), peer)};
  inbound.connection->accept_pieces(payloads_);
}

// A dialler sends an empty frame once its own handshake is complete. The connection is announced only then, since
// sooner the handler might send requests that the dialler could not yet answer.
void LoopConnections::on_frame(PeerConnection& connection, Bytes frame) {
  const NodeId peer = connection.peer().identity.node;
  if (frame.empty()) return handler_->on_inbound_opened(peer);
  handler_->on_frame(peer, std::move(frame), connection.take_payloads());
}

void LoopConnections::on_end(PeerConnection& connection) {
  for (auto& [source, inbound] : inbound_) {
    if (inbound.connection.get() == &connection) return inbound.connection.reset();
  }
}

}  // namespace warren::cluster
