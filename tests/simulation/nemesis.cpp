#include "tests/simulation/nemesis.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.hpp"
#include "tests/simulation/harness/simulated_thread.hpp"

namespace warren::test {

Nemesis::Nemesis(SimulatedCluster& cluster, std::uint64_t seed, std::vector<QueueId> queues)
    : cluster_(cluster), random_(seed), queues_(std::move(queues)) {
  // Each run draws a few kinds and uses them often, which reaches further than a little of everything would.
  constexpr std::array all{&Nemesis::kill,          &Nemesis::stop,         &Nemesis::cut_power,
                           &Nemesis::cut_all_power, &Nemesis::stall,        &Nemesis::fill_disk,
                           &Nemesis::flip_bits,     &Nemesis::wipe,         &Nemesis::isolate,
                           &Nemesis::cut_link,      &Nemesis::flap_link,    &Nemesis::reset_connection,
                           &Nemesis::change_policy, &Nemesis::move_master,  &Nemesis::drain,
                           &Nemesis::add_member,    &Nemesis::remove_member};
  for (std::uint64_t left = 2 + random_.below(6); left > 0; --left)
    faults_.push_back(all.at(random_.below(all.size())));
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

bool Nemesis::may_destroy(SimulatedNode& node) {
  if (victim_ && victim_ != &node) return false;
  victim_ = &node;
  cluster_.excuse_disk(node);
  return true;
}

void Nemesis::flip_bits(SimulatedNode& node) {
  if (!may_destroy(node)) return;
  log::info("bits flip on the disk of {}", node.name());
  for (std::uint64_t left = 1 + random_.below(3); left > 0; --left) node.disk().flip_random_bit();
  if (random_.one_in(2)) kill(node);
}

// A wiped voter is as good as down for ever, so the others must be able to agree on its replacement without it.
void Nemesis::wipe(SimulatedNode& node) {
  if (joined_ || !node.serving() || !may_destroy(node)) return;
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
      server::PutPolicy{.vhost = "/", .name = pattern, .pattern = pattern, .definition = table_of(definition)},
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
  if (!victim_ && !std::exchange(joined_, true)) cluster_.join();
}

// The machine comes back empty, as a new member.
void Nemesis::remove_member(SimulatedNode& node) {
  SimulatedNode& via = other_than(node);
  if (joined_ || !via.serving() || !node.serving() || !may_destroy(node)) return;
  via.operations().remove_member(node.name(), server::OnLoss::Accept, [](const auto&) {});
  cluster_.run_for(random_.below(500) * 1ms);
  node.wipe();
  restart_later(node);
}

}  // namespace warren::test
