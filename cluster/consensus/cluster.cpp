#include "cluster/consensus/cluster.hpp"

#include "cluster/consensus/node/consensus_node.hpp"
#include "cluster/peers/peers.hpp"

namespace warren::cluster {
namespace {

class AssembledCluster final : public Cluster {
 public:
  AssembledCluster(ClusterConfig config, ClusterParts parts)
      : config_(std::move(config)), parts_(std::move(parts)), node_(config_, parts_) {}

  Result<> open() {
    const auto identity = node_.load();
    WARREN_TRY(identity);
    // The seed is inverted to get a separate stream of random numbers, since the node's id was drawn from the plain
    // seed.
    const Credentials credentials{
        *identity,           config_.secret, Random(~config_.seed), node_.logged_level(), config_.second_secret,
        node_.boot_history()};
    Peers::Events events{
        .on_change = [this](PeerStates states) { node_.on_peers(std::move(states)); },
        .on_message = [this](NodeId from, const Bytes& message) { node_.on_message(from, message); },
    };
    peers_ = std::make_unique<Peers>(
        parts_.network, Peers::Threads{parts_.control, parts_.consensus, parts_.loops}, credentials,
        ControlConnections::Settings{config_.timings.heartbeat, config_.timings.silence}, std::move(events));
    return config_.alone() ? Result<>() : peers_->listen(config_.listen);
  }

  Consensus& consensus() override { return node_; }
  DataConnections& connections(std::size_t loop) override { return peers_->connections(loop); }

  void start(std::vector<DataConnectionHandler*> handlers) override {
    peers_->start(handlers);
    parts_.consensus.post(lifetime_.guard([this] { node_.start(*peers_); }));
  }

 private:
  ClusterConfig config_;
  ClusterParts parts_;
  ConsensusNode node_;
  std::unique_ptr<Peers> peers_;
  Lifetime lifetime_;
};

}  // namespace

Result<std::unique_ptr<Cluster>> Cluster::open(ClusterConfig config, ClusterParts parts) {
  auto cluster = std::make_unique<AssembledCluster>(std::move(config), std::move(parts));
  WARREN_TRY(cluster->open());
  return std::unique_ptr<Cluster>(std::move(cluster));
}

}  // namespace warren::cluster
