// Breaks the cluster at random, and meddles with it as an operator might.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/harness/simulated_cluster.hpp"

namespace warren::test {

class Nemesis {
 public:
  // With the first, a queue that is on every node must lose nothing and keep its order. With the second it may damage
  // every disk, and also remove files, put back older ones and slip as an operator does.
  enum class Damage : std::uint8_t { OneDisk, AnyDisk };

  Nemesis(SimulatedCluster& cluster, std::uint64_t seed, std::vector<QueueId> queues, Damage damage = Damage::OneDisk);

  // Starts one fault. Most end by themselves a little later, so they overlap.
  void strike();

  // Ends every fault, and starts the members that are down.
  void relent();

  // On how many nodes it has destroyed data.
  std::size_t victims() const { return victims_.size(); }

 private:
  using Fault = void (Nemesis::*)(SimulatedNode&);

  void kill(SimulatedNode& node);
  void stop(SimulatedNode& node);
  void cut_power(SimulatedNode& node);
  void cut_all_power(SimulatedNode& node);
  void stall(SimulatedNode& node);
  void fill_disk(SimulatedNode& node);
  void fail_syncs(SimulatedNode& node);
  void flip_bits(SimulatedNode& node);
  void rot_message(SimulatedNode& node);
  void lose_file(SimulatedNode& node);
  void revert_files(SimulatedNode& node);
  void wipe(SimulatedNode& node);

  void isolate(SimulatedNode& node);
  void cut_link(SimulatedNode& node);
  void flap_link(SimulatedNode& node);
  void reset_connection(SimulatedNode& node);

  void change_policy(SimulatedNode& node);
  void move_master(SimulatedNode& node);
  void drain(SimulatedNode& node);
  void add_member(SimulatedNode& node);
  void remove_member(SimulatedNode& node);

  // In nemesis_slips.cpp: an operator's slips, which must cost nothing.
  void start_without_volume(SimulatedNode& node);
  void start_on_snapshot(SimulatedNode& node);
  void start_clone(SimulatedNode& node);
  void race_removals(SimulatedNode& node);
  void skew_clock(SimulatedNode& node);
  bool calm();

  bool may_destroy(SimulatedNode& node);
  bool may_replace(SimulatedNode& node);
  void wipe_disk(SimulatedNode& node);
  void take_down(SimulatedNode& node);
  void restart_later(SimulatedNode& node);
  void later(Task undo);
  SimulatedNode& any_node();
  SimulatedNode& other_than(const SimulatedNode& node);

  SimulatedCluster& cluster_;
  Random random_;
  std::vector<QueueId> queues_;
  std::vector<Fault> faults_;
  std::map<std::uint64_t, Task> undo_;
  std::uint64_t last_undo_ = 0;
  Damage damage_;
  std::set<std::string> victims_;
  std::map<std::string, VirtualDisk> snapshots_;
  SimulatedNode* replaced_ = nullptr;  // The one node that it wipes or removes.
  bool joined_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::test
