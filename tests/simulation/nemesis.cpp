#include "tests/simulation/nemesis.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/log.hpp"
#include "tests/simulation/harness/simulated_thread.hpp"

namespace warren::test {

Nemesis::Nemesis(SimulatedCluster& cluster, std::uint64_t seed, std::vector<QueueId> queues, Damage damage)
    : cluster_(cluster), random_(seed), queues_(std::move(queues)), damage_(damage) {
  // Each run draws a few kinds and uses them often, which reaches further than a little of everything would.
  constexpr std::array all{&Nemesis::kill,          &Nemesis::stop,          &Nemesis::cut_power,
                           &Nemesis::cut_all_power, &Nemesis::stall,         &Nemesis::fill_disk,
                           &Nemesis::flip_bits,     &Nemesis::wipe,          &Nemesis::isolate,
                           &Nemesis::cut_link,      &Nemesis::flap_link,     &Nemesis::reset_connection,
                           &Nemesis::change_policy, &Nemesis::move_master,   &Nemesis::drain,
                           &Nemesis::add_member,    &Nemesis::remove_member, &Nemesis::fail_syncs};
  for (std::uint64_t left = 2 + random_.below(6); left > 0; --left)
    faults_.push_back(all.at(random_.below(all.size())));

  if (damage != Damage::AnyDisk) return;
  constexpr std::array harmful{&Nemesis::flip_bits, &Nemesis::rot_message, &Nemesis::lose_file, &Nemesis::revert_files};
  for (std::uint64_t left = 1 + random_.below(3); left > 0; --left) {
    faults_.push_back(harmful.at(random_.below(harmful.size())));
  }
  constexpr std::array slips{&Nemesis::start_without_volume, &Nemesis::start_on_snapshot, &Nemesis::start_clone,
                             &Nemesis::race_removals, &Nemesis::skew_clock};
  for (std::uint64_t left = random_.below(3); left > 0; --left)
    faults_.push_back(slips.at(random_.below(slips.size())));
}

void Nemesis::strike() {
  SimulatedNode* node = &any_node();
  if (random_.one_in(3)) {
    const QueueId queue = queues_[random_.below(queues_.size())];
    if (SimulatedNode* master = cluster_.find(cluster_.placement(queue).master)) node = master;
  }
  speak_as("test", cluster_.time().now());
  (this->*faults_[random_.below(faults_.size())])(*node);
}

void Nemesis::relent() {
  while (!undo_.empty()) undo_.extract(undo_.begin()).mapped()();
  cluster_.network().mend_all();
  const auto stopping = [&] { return std::ranges::any_of(cluster_.nodes(), &SimulatedNode::stopping); };
  cluster_.run_until([&] { return !stopping(); }, "nodes to stop");
  for (SimulatedNode& node : cluster_.nodes()) {
    if (!node.running()) node.start();
  }
}

// Some faults are over before anyone notices, some just as the cluster reacts, and some outlast every timeout.
void Nemesis::later(Task undo) {
  constexpr std::array<std::uint64_t, 6> longest_ms{20, 300, 1500, 1500, 4000, 12'000};
  undo_.emplace(++last_undo_, std::move(undo));
  const Duration delay = random_.below(longest_ms.at(random_.below(longest_ms.size()))) * 1ms;
  cluster_.time().after(delay, lifetime_.guard([this, number = last_undo_] {
    speak_as("test", cluster_.time().now());
    if (const auto due = undo_.extract(number)) due.mapped()();
  }));
}

void Nemesis::restart_later(SimulatedNode& node) {
  later([&node] {
    if (!node.running()) node.start();
  });
}

SimulatedNode& Nemesis::any_node() { return cluster_.nodes()[random_.below(cluster_.nodes().size())]; }

SimulatedNode& Nemesis::other_than(const SimulatedNode& node) {
  SimulatedNode* other = &any_node();
  while (other == &node) other = &any_node();
  return *other;
}

void Nemesis::kill(SimulatedNode& node) {
  node.kill();
  restart_later(node);
}

void Nemesis::stop(SimulatedNode& node) {
  node.stop();
  restart_later(node);
}

void Nemesis::cut_power(SimulatedNode& node) {
  // A write and its sync are one task, so the disk has to die first for the cut to fall between them.
  node.disk().fail_after(random_.below(6));
  cluster_.time().run_until([&] { return node.disk().failing(); }, 100ms);
  node.cut_power(random_.one_in(2) ? VirtualDisk::Unsynced::Torn : VirtualDisk::Unsynced::Dropped);
  restart_later(node);
}

void Nemesis::cut_all_power(SimulatedNode& /*node*/) {
  for (SimulatedNode& each : cluster_.nodes()) {
    each.cut_power(VirtualDisk::Unsynced::Torn);
    restart_later(each);
  }
}

void Nemesis::stall(SimulatedNode& node) {
  const auto part = static_cast<Part>(random_.below(4));
  node.hold(part);
  later([&node, part, life = node.life()] {
    if (!life.expired()) node.release(part);
  });
}

void Nemesis::fill_disk(SimulatedNode& node) {
  log::info("the disk of {} is full", node.name());
  node.disk().set_capacity(0);
  later([&node] { node.disk().set_capacity(std::nullopt); });
}

// After an I/O error the node stores nothing more until it is restarted. After a lack of room it goes on by itself.
void Nemesis::fail_syncs(SimulatedNode& node) {
  const int error = random_.one_in(2) ? EIO : ENOSPC;
  log::info("syncs fail on the disk of {} with error {}", node.name(), error);
  node.disk().set_keeps_cache(random_.one_in(2));
  node.disk().fail_syncs(1 + random_.below(3), error);
  later([&node, error] {
    node.disk().fail_syncs(0, 0);
    if (error == EIO) node.kill();
    if (!node.running()) node.start();
  });
}

bool Nemesis::may_destroy(SimulatedNode& node) {
  if (damage_ == Damage::OneDisk && !victims_.empty() && !victims_.contains(node.name())) return false;
  victims_.insert(node.name());
  return true;
}

// A wiped voter is as good as down for ever, so the others must be able to agree on its replacement without it.
bool Nemesis::may_replace(SimulatedNode& node) {
  if (joined_ || !node.serving() || (replaced_ && replaced_ != &node) || !may_destroy(node)) return false;
  replaced_ = &node;
  return true;
}

// Damage is most dangerous when no replica has stayed up, since then none can vouch for its copy.
void Nemesis::take_down(SimulatedNode& node) { random_.one_in(2) ? cut_all_power(node) : kill(node); }

void Nemesis::flip_bits(SimulatedNode& node) {
  if (!may_destroy(node)) return;
  log::info("bits flip on the disk of {}", node.name());
  cluster_.damage(node, [&] {
    for (std::uint64_t left = 1 + random_.below(3); left > 0; --left) node.disk().flip_random_bit();
  });
  if (random_.one_in(2)) kill(node);
}

// It aims at messages that are still owed, and most often at the latest, whose damage looks like a torn write.
void Nemesis::rot_message(SimulatedNode& node) {
  if (random_.one_in(2)) take_down(node);
  const std::vector<Entry>& entries = cluster_.ledger().entries();
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (!cluster_.ledger().on_disk_by_promise(*entry) || random_.one_in(2) || !node.disk_holds(entry->body)) continue;
    if (!may_destroy(node)) return;
    log::info("'{}' rots on the disk of {}", entry->label(), node.name());
    cluster_.damage(node, [&] { node.corrupt(entry->body); });
    if (random_.one_in(2)) return;
  }
}

void Nemesis::lose_file(SimulatedNode& node) {
  take_down(node);
  const std::vector<std::string> paths = node.disk().paths();
  if (paths.empty()) return;
  const std::string& path = paths[random_.below(paths.size())];
  if (path == "messages/owner-0" || !may_destroy(node)) return;
  log::info("{} loses {}", node.name(), path);
  cluster_.damage(node, [&] { node.disk().restore(VirtualDisk(), path); });
}

// Each strike takes a snapshot of every disk that has none, and puts this node's back if it had one.
void Nemesis::revert_files(SimulatedNode& node) {
  if (const auto snapshot = snapshots_.extract(node.name()); snapshot && may_destroy(node)) {
    take_down(node);
    cluster_.damage(node, [&] { node.revert_messages(snapshot.mapped()); });
  }
  for (SimulatedNode& each : cluster_.nodes()) {
    // A node that is given an empty directory refuses to start until an operator acts, which is another fault.
    if (!each.disk().paths().empty()) snapshots_.try_emplace(each.name(), each.disk().copy());
  }
}

void Nemesis::wipe(SimulatedNode& node) {
  if (!may_replace(node)) return;
  wipe_disk(node);
}

void Nemesis::wipe_disk(SimulatedNode& node) {
  cluster_.write_off_disk(node);
  snapshots_.erase(node.name());
  node.wipe();
  restart_later(node);
}

void Nemesis::isolate(SimulatedNode& node) {
  log::info("{} is isolated", node.name());
  cluster_.network().isolate(node.name());
  later([this, &node] {
    log::info("{} is no longer isolated", node.name());
    cluster_.network().rejoin(node.name());
  });
}

void Nemesis::cut_link(SimulatedNode& node) {
  const std::string& other = other_than(node).name();
  const bool one_way = random_.one_in(2);
  log::info("the link from {} to {} is cut{}", node.name(), other, one_way ? " one way" : "");
  cluster_.network().cut_one_way(node.name(), other);
  if (!one_way) cluster_.network().cut_one_way(other, node.name());
  later([this, &node, &other] {
    log::info("the link from {} to {} is mended", node.name(), other);
    cluster_.network().mend(node.name(), other);
  });
}

void Nemesis::flap_link(SimulatedNode& node) {
  const std::string& other = other_than(node).name();
  log::info("the link between {} and {} flaps", node.name(), other);
  for (int flap = 0; flap < 3; ++flap) {
    cluster_.network().cut(node.name(), other);
    cluster_.run_for(random_.below(1300) * 1ms);
    cluster_.network().mend(node.name(), other);
    cluster_.run_for(random_.below(200) * 1ms);
  }
}

void Nemesis::reset_connection(SimulatedNode& node) {
  const std::string& other = other_than(node).name();
  log::info("connections between {} and {} are reset", node.name(), other);
  if (random_.one_in(3)) {
    cluster_.network().reset(node.name(), other);
  } else {
    cluster_.network().reset_one(node.name(), other);
  }
}

void Nemesis::change_policy(SimulatedNode& node) {
  constexpr std::array definitions{
      R"({"max-length": 1000000})",
      R"({"ha-mode": "all"})",
      R"({"ha-mode": "all", "ha-min-in-sync": 3})",
      R"({"ha-mode": "all", "ha-sync-mode": "manual"})",
      R"({"ha-mode": "exactly", "ha-params": 2})",
      R"({"ha-mode": "nodes", "ha-params": ["n2", "n3"]})",
      R"({"ha-mode": "nodes", "ha-params": ["n1"]})",
  };
  if (!node.running()) return;
  const std::string_view definition = definitions.at(random_.below(definitions.size()));
  log::info("the policy becomes {}", definition);
  const std::string pattern = "changing|passing";
  node.metadata().submit(
      server::PutPolicy{.vhost = "/", .name = pattern, .pattern = pattern, .definition = table_of(definition)}, {},
      node.management(), [](const auto&) {});
}

void Nemesis::move_master(SimulatedNode& node) {
  if (!node.running()) return;
  if (random_.one_in(4)) return node.operations().rebalance([](const auto&) {});
  node.operations().move_master(queues_[random_.below(queues_.size())], any_node().name(), [](const auto&) {});
}

void Nemesis::drain(SimulatedNode& node) {
  if (!node.running()) return;
  node.operations().drain(any_node().name(), [](const auto&) {});
  node.operations().resume(any_node().name(), [](const auto&) {});
}

void Nemesis::add_member(SimulatedNode& /*node*/) {
  if (!replaced_ && !std::exchange(joined_, true)) cluster_.join();
}

// The machine comes back empty, as a new member.
void Nemesis::remove_member(SimulatedNode& node) {
  SimulatedNode& via = other_than(node);
  if (!via.serving() || !may_replace(node)) return;
  cluster_.write_off_disk(node);
  via.operations().remove_member(node.name(), server::OnLoss::Accept, [](const auto&) {});
  cluster_.run_for(random_.below(500) * 1ms);
  wipe_disk(node);
}

}  // namespace warren::test
