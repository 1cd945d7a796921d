#include "cluster/peers/loop_links.hpp"

#include <algorithm>

namespace warren::cluster {

LoopLinks::LoopLinks(Network& network, Executor& loop, std::uint32_t index, Credentials credentials)
    : network_(network), loop_(loop), index_(index), credentials_(std::move(credentials)) {}

void LoopLinks::set_peers(ClusterId cluster, const std::vector<Identity>& peers) {
  credentials_.identity.cluster = cluster;
  std::erase_if(outbound_, [&](const Outbound& outbound) {
    const Identity& old = outbound.peer;
    const auto now = std::ranges::find(peers, old.node, &Identity::node);
    if (now != peers.end() && now->boot == old.boot) return now->address != old.address && !outbound.dialler->link();
    for (auto& [source, inbound] : inbound_) {
      if (source.first == old.node && inbound.boot == old.boot) inbound.link.reset();
    }
    return true;
  });
  for (const Identity& peer : peers) {
    const auto known = std::ranges::find(outbound_, peer.node, [](const Outbound& each) { return each.peer.node; });
    if (known == outbound_.end()) dial(peer);
  }
}

void LoopLinks::dial(const Identity& peer) {
  Dialler::Events events{
      .purpose = [this] { return DataPurpose{index_, ++last_serial_}; },
      .on_open =
          [this, node = peer.node](Link& link) {
            if (link.peer().identity.node != node) return;
            link.send([](wire::Writer&) {});
            handler_->on_outbound_opened(node);
          },
      .on_frame = [](const Bytes&) {},
      .on_end = [](Dialler::End, const std::optional<Refusal>&) {},
  };
  outbound_.push_back({peer, std::make_unique<Dialler>(network_, loop_, credentials_, peer.address, events)});
}

Link* LoopLinks::link_to(NodeId node) const {
  for (const Outbound& outbound : outbound_) {
    Link* link = outbound.dialler->link();
    if (link && outbound.peer.node == node && link->peer().identity.node == node) return link;
  }
  return nullptr;
}

void LoopLinks::send(NodeId to, const std::function<void(wire::Writer&)>& encode) {
  if (Link* link = link_to(to)) link->send(encode);
}

void LoopLinks::reject(NodeId from, std::string_view what, std::string_view cause) {
  for (const auto& [source, inbound] : inbound_) {
    if (source.first == from && inbound.link) inbound.link->reject(what, cause);
  }
}

bool LoopLinks::understands(NodeId peer, FeatureLevel level) const {
  const Link* link = link_to(peer);
  return link && link->peer().identity.release.highest >= level;
}

bool LoopLinks::congested(NodeId to) const {
  constexpr std::size_t congested_bytes = std::size_t{16} << 20;
  const Link* link = link_to(to);
  return link && link->unsent_bytes() > congested_bytes;
}

bool LoopLinks::linked_both_ways(NodeId peer) const {
  const auto inbound = inbound_.lower_bound({peer, 0});
  return inbound != inbound_.end() && inbound->first.first == peer && inbound->second.link && link_to(peer);
}

void LoopLinks::exchange_heartbeats(int silent_beats_max) {
  for (const auto& [source, inbound] : inbound_) {
    if (inbound.link) inbound.link->send([](wire::Writer&) {});
  }
  for (const Outbound& outbound : outbound_) {
    const bool silent =
        linked_both_ways(outbound.peer.node) && link_to(outbound.peer.node)->count_silent_tick() > silent_beats_max;
    if (silent) outbound.dialler->restart();
  }
}

void LoopLinks::hurry() {
  for (const Outbound& outbound : outbound_) {
    if (Link* link = outbound.dialler->link()) link->hurry();
  }
}

void LoopLinks::adopt(const Hello& peer, StreamPtr stream) {
  if (!peer.data) return;
  const Identity& identity = peer.identity;
  // A former boot may have had more loops, whose links no new one would replace.
  std::erase_if(inbound_, [&](const auto& entry) {
    return entry.first.first == identity.node && entry.second.boot != identity.boot;
  });
  Inbound& inbound = inbound_[{identity.node, peer.data->loop}];
  if (peer.data->serial < inbound.serial) return;  // Its handshake was overtaken by its successor's.
  inbound = {identity.boot, peer.data->serial,
             std::make_unique<Link>(loop_, std::move(stream), static_cast<LinkOwner&>(*this), peer)};
}

// A dialler begins with an empty frame. Announcing the link any sooner would invite requests that the dialler, still in
// its handshake, could not answer.
void LoopLinks::on_frame(Link& link, Bytes frame) {
  const NodeId peer = link.peer().identity.node;
  if (frame.empty()) return handler_->on_inbound_opened(peer);
  handler_->on_frame(peer, std::move(frame));
}

void LoopLinks::on_end(Link& link) {
  for (auto& [source, inbound] : inbound_) {
    if (inbound.link.get() == &link) return inbound.link.reset();
  }
}

}  // namespace warren::cluster
