// The cluster port, and the peer connections that carry heartbeats and so decide which peers are reachable. They also
// carry Raft's messages when the consensus thread's own connection is not open. A node sends on the connection that it
// dialled, so each pair of nodes has two. It belongs to the control executor, where nothing blocks.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cluster/peers/clock_offset.hpp"
#include "cluster/peers/dialler.hpp"
#include "cluster/peers/peer_state.hpp"
#include "cluster/peers/refusal_log.hpp"

namespace warren::cluster {

class ControlConnections final : private PeerConnectionOwner {
 public:
  struct Settings {
    Duration heartbeat;
    Duration silence;
  };
  struct Events {
    std::function<void(const PeerStates&)> on_change;
    std::function<void(NodeId from, Bytes message)> on_message;
    std::function<void(Hello, StreamPtr)> on_data_connection;  // Authenticated, and to be moved to an event loop.
  };

  ControlConnections(Network& network, Executor& executor, Credentials credentials, Settings settings, Events events);

  Result<> listen(const Address& address);
  void start();

  // Sets the nodes to dial. Any other node that dials this one is dialled back.
  void set_contacts(std::vector<Contact> contacts);

  // Ends the connections that a handshake would now refuse.
  void set_cluster(ClusterId cluster, FeatureLevel level, BootHistory history);
  void set_condition(bool troubled, bool stopping);
  void set_generation(std::uint64_t generation);

  // The consensus thread has this called at each heartbeat. If the calls stop, the peers are told that it has stalled.
  void note_progress();

  // The consensus thread has stopped taking part on purpose. To the peers that is the same as a stall.
  void withdraw();

  // Dropped while there is no connection.
  void send(NodeId to, const Bytes& message);

  // See PeerConnection::reject.
  void reject(NodeId from, std::string_view what, std::string_view cause);

 private:
  struct Outbound {
    std::unique_ptr<Dialler> dialler;
    NodeId node;  // The node at the other end. Set from its first heartbeat until the connection is given up for lost.
    int grace_ticks = 0;  // Heartbeats left in which to reopen the connection after a reset.
    int hang_ups = 0;     // Attempts in a row that were closed without an answer.
    ClockOffset clock;
  };
  struct Inbound {
    std::unique_ptr<PeerConnection> connection;
    int unanswered_ticks = 0;  // Since it opened or its node was last reachable.
    bool dial_back = false;
    // Set while another process with the same node id still has a connection. Nothing is then taken from this one or
    // sent to it.
    bool held = false;
  };

  void tick();
  void tick_outbound(Outbound& outbound);
  void tick_inbound();
  void update_diallers();
  void add_dialler(const Address& address);
  void on_outbound_frame(Outbound& outbound, const Bytes& frame);
  void on_outbound_end(Outbound& outbound, Dialler::End end, const std::optional<Refusal>& refusal);
  void lose(Outbound& outbound, const std::string& cause);

  void accept(StreamPtr stream);
  void on_open(PeerConnection& connection) override;
  void on_frame(PeerConnection& connection, Bytes frame) override;
  void on_end(PeerConnection& connection) override;
  const PeerConnection* connection_to_another_boot(const Identity& peer) const;
  void admit(Inbound& inbound);
  void review_held(Inbound& inbound);
  void hand_over(PeerConnection& connection);
  void hurry_towards(const Identity& peer);

  void log_refusal(const Outbound& outbound, const Refusal& refusal);
  void log_refusal(const Refusal& refusal);
  void send_heartbeat(PeerConnection& connection) const;
  void send_full_heartbeat(PeerConnection& connection) const;
  void send_heartbeats();
  void publish();

  Network& network_;
  Executor& executor_;
  Credentials credentials_;
  Settings settings_;
  int silent_tick_limit_;
  Events events_;
  std::vector<Contact> contacts_;
  std::map<std::string, Outbound> outbound_;  // By address.
  std::list<Inbound> inbound_;
  std::unique_ptr<Listener> listener_;
  Heartbeat heartbeat_;
  Heartbeat heartbeat_sent_;
  std::uint64_t generation_ = 0;
  std::map<NodeId, GenerationSeen> generations_seen_;
  RefusalLog refusals_;
  TimePoint rival_seen_;
  PeerStates states_;
  PeerStates published_;
  int ticks_without_progress_ = 0;
  Timer ticker_;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
