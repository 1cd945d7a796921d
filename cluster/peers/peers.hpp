// All of a node's peer connections, and the hand-offs between the threads that they live on. The "owner" below is the
// consensus thread. Build and start it before the executors run, and destroy it after they have stopped.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cluster/peers/control_connections.hpp"
#include "cluster/peers/loop_connections.hpp"

namespace warren::cluster {

class Peers final : private DataConnectionHandler {
 public:
  struct Threads {
    Executor& control;
    Executor& owner;
    std::vector<Executor*> loops;
  };

  // Called on the owner's thread.
  struct Events {
    std::function<void(PeerStates)> on_change;
    std::function<void(NodeId from, const Bytes& message)> on_message;
  };

  struct Targets {
    ClusterId cluster;
    FeatureLevel level = level_1;
    BootHistory history;
    std::vector<Contact> contacts;  // To keep control connections with.
    std::vector<NodeId> members;    // To keep data connections with, while they are reachable.

    bool operator==(const Targets&) const = default;
  };

  Peers(Network& network, Threads threads, Credentials credentials, ControlConnections::Settings settings,
        Events events);

  // A cluster of one skips this, and its control thread is then never woken.
  Result<> listen(const Address& address);
  void start(const std::vector<DataConnectionHandler*>& handlers);
  DataConnections& connections(std::size_t loop) { return *loop_connections_.at(loop); }

  // For the owner's thread. A message may be lost, or overtaken by a later one.
  void send(NodeId to, Bytes message);
  void flush();  // Sends the messages gathered so far, in one write for each peer.

  // For the owner's thread. Ends the connections that carry the peer's messages. See PeerConnection::reject.
  void reject(NodeId from, std::string_view what, std::string_view cause);

  // Called on the owner's thread, and passed on to ControlConnections on the control thread.
  void direct(Targets targets);
  void set_condition(bool troubled, bool stopping);
  void set_generation(std::uint64_t generation);
  void note_progress();
  void withdraw();

 private:
  void post_to_control(Task task);
  void on_frame(NodeId from, Bytes frame, std::span<const wire::Borrowed> payloads) override;
  void on_outbound_opened(NodeId /*peer*/) override {}
  void on_inbound_opened(NodeId /*peer*/) override {}

  // On the control thread.
  void on_change(const PeerStates& states);
  void pass_on_received();
  void direct_loops();
  void pass_to_loop(Hello peer, StreamPtr stream);

  Threads threads_;
  Events events_;
  int silent_beats_max_;
  ControlConnections control_;
  PayloadTable payloads_;
  std::vector<std::unique_ptr<LoopConnections>> loop_connections_;
  std::unique_ptr<LoopConnections> own_connections_;  // The owner thread's connections, for Raft.
  bool listening_ = false;
  std::vector<std::pair<NodeId, Bytes>> unsent_;
  Targets targets_given_;  // The owner's copy.

  // The rest belongs to the control thread.
  Targets targets_;
  PeerStates states_;
  std::vector<std::pair<NodeId, Bytes>> received_;
  Deferred pass_on_received_;
  std::vector<Identity> data_peers_;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
