// What an operator decides about a node, and the drivers that it runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/client_networks.hpp"
#include "base/executor.hpp"
#include "base/network.hpp"
#include "cluster/consensus/cluster_config.hpp"
#include "cluster/storage/store.hpp"
#include "server/access/authenticator.hpp"
#include "server/amqp/settings.hpp"
#include "server/catalog/metadata.hpp"
#include "server/mqtt/settings.hpp"
#include "server/session/settings.hpp"
#include "server/stats/alarm_settings.hpp"
#include "server/stomp/settings.hpp"

namespace warren::cluster {
class RaftStore;
}  // namespace warren::cluster

namespace warren::server {

class Resources;

struct NodeConfig {
  cluster::ClusterConfig cluster;  // The node fills in store, boot and seed.
  std::filesystem::path messages_directory;
  cluster::StoreOptions store;
  std::uint64_t seed = 0;  // Must differ at each start.

  // Work of any size is done in pieces of these sizes. The simulation makes them tiny.
  std::size_t frame_piece_bytes = std::size_t{256} << 10;
  std::uint32_t catalog_step_size = Metadata::usual_step_size;
  std::size_t queues_per_slice = 250;
  std::size_t deliveries_per_slice = 16'000;

  session::Settings sessions;
  amqp::Settings amqp;
  mqtt::Settings mqtt;
  stomp::Settings stomp;
  AlarmSettings alarms;
  HashSettings hashing;  // For new passwords.

  // Created once in a cluster's life. If unset, it is guest, who may connect from loopback only.
  std::optional<Credentials> first_administrator;
};

// All of these outlive the node.
struct NodeDrivers {
  std::vector<Executor*> loops;
  Executor& control;      // Heartbeats.
  Executor& consensus;    // Raft and SQLite.
  Executor& snapshots;    // Copies of the catalog for other members.
  Executor& journal;      // Writes and syncs.
  Executor& background;   // Checkpoints and reads.
  Executor& management;   // HTTP, statistics, and the node's own start and stop.
  Executor& supervision;  // Promotions, alarms and the cluster clock, which must not wait for a slow HTTP request.
  Executor& hashing;
  Executor& bridges;  // Placing shovels and federation links, and their work that would hold a loop up.
  Executor& imports;  // Reading and checking files of definitions.

  Network& peer_network;
  ClientNetworks client_networks;
  cluster::FileSystem& files;
  cluster::RaftStore& raft_store;
  RandomBytes random_bytes;

  // The node cannot go on, and the process should exit. Called on any thread.
  std::function<void(Error)> on_fatal;

  Resources* resources = nullptr;  // Without it, memory is not watched.
  LoginMethods logins;
};

}  // namespace warren::server
