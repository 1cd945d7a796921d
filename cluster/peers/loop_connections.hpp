// The data connections of one thread, which alone may use this. They are kept only to peers that the control
// connections report as reachable.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "cluster/peers/data_connections.hpp"
#include "cluster/peers/dialler.hpp"

namespace warren::cluster {

class LoopConnections final : public DataConnections, private PeerConnectionOwner {
 public:
  LoopConnections(Network& network, Executor& loop, std::uint32_t index, Credentials credentials,
                  PayloadTable& payloads);

  void start(DataConnectionHandler& handler) { handler_ = &handler; }

  // The members that are reachable now.
  void set_peers(ClusterId cluster, const std::vector<Identity>& peers);

  // Takes a stream that has been moved to this loop.
  void adopt(const Hello& peer, StreamPtr stream);

  void send(NodeId to, const std::function<void(wire::Writer&)>& encode) { send(to, Lane(), encode); }
  void send(NodeId to, Lane lane, const std::function<void(wire::Writer&)>& encode) override;
  void allow_pieces(std::size_t piece_bytes) override { piece_bytes_ = piece_bytes; }
  void reject(NodeId from, std::string_view what, std::string_view cause) override;
  bool connected(NodeId to) const override { return connection_to(to) != nullptr; }
  bool congested(NodeId to) const override;
  bool connected_both_ways(NodeId peer) const;
  bool understands(NodeId peer, FeatureLevel level) const;

  // Call this at each heartbeat where silence must be noticed as quickly as on a control connection. It sends a
  // heartbeat to the peers that have dialled, and redials those whose heartbeats have stopped.
  void exchange_heartbeats(int silent_beats_max);

  // As Stream::hurry.
  void hurry();

 private:
  struct Outbound {
    Identity peer;
    std::unique_ptr<Dialler> dialler;
  };
  struct Inbound {
    BootId boot;
    std::uint64_t serial = 0;
    std::unique_ptr<PeerConnection> connection;
  };

  void dial(const Identity& peer);
  PeerConnection* connection_to(NodeId node) const;

  void on_open(PeerConnection& /*connection*/) override {}
  void on_frame(PeerConnection& connection, Bytes frame) override;
  void on_end(PeerConnection& connection) override;

  Network& network_;
  Executor& loop_;
  std::uint32_t index_;
  Credentials credentials_;
  PayloadTable& payloads_;
  DataConnectionHandler* handler_ = nullptr;
  std::uint64_t last_serial_ = 0;
  std::optional<std::size_t> piece_bytes_;
  std::vector<Outbound> outbound_;
  std::map<std::pair<NodeId, std::uint32_t>, Inbound> inbound_;  // By the peer and its loop.
};

}  // namespace warren::cluster
