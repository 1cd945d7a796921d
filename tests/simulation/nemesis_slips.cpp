// The slips of an operator: the wrong data directory, the wrong clock, and two removals at once.
#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "base/log.hpp"
#include "cluster/storage/files/record_file.hpp"
#include "tests/simulation/nemesis.hpp"

namespace warren::test {
namespace {

std::uint64_t generation_on(VirtualDisk disk) {
  return cluster::RecordFile<std::uint64_t>(disk, "messages", "generation-0").read().value_or(0);
}

}  // namespace

// A copy of a directory is found out by the members that knew the real one, so some slips wait until all are up.
bool Nemesis::calm() {
  const auto sees_all = [&](const SimulatedNode& node) {
    if (!node.serving()) return false;
    const cluster::ClusterViewPtr view = node.consensus().view();
    const auto sound = [](const cluster::MemberView& member) { return member.available && member.reachable; };
    return view->members.size() == cluster_.nodes().size() && std::ranges::all_of(view->members, sound);
  };
  return undo_.empty() && std::ranges::all_of(cluster_.nodes(), sees_all);
}

// Only what the empty directory takes in meanwhile is written off. The volume still owes all that it holds.
void Nemesis::start_without_volume(SimulatedNode& node) {
  if (!calm() || !may_replace(node)) return;
  node.kill();
  const Directory volume = node.snapshot();
  snapshots_.erase(node.name());
  node.wipe();
  node.start();
  cluster_.run_for(random_.below(5000) * 1ms);

  node.kill();
  cluster_.write_off_disk(node);
  node.restore(volume);
  node.start();
}

void Nemesis::start_on_snapshot(SimulatedNode& node) {
  if (!calm()) return;
  const Directory snapshot = node.snapshot();
  cluster_.run_for(random_.below(1500) * 1ms);
  const std::uint64_t generation = generation_on(snapshot.disk.copy());
  const bool outdated = generation > 0 && generation_on(node.disk().copy()) > generation;
  cluster_.run_for(100ms);  // For the others to hear of it.
  if (!outdated || !calm()) return;

  node.kill();
  const Directory latest = node.snapshot();
  node.restore(snapshot);
  node.start();
  cluster_.while_disk_is_away(node, [&] {
    if (cluster_.time().run_until([&] { return node.serving(); }, random_.below(3000) * 1ms))
      cluster_.ledger().broken(node.name() + " serves on an older copy of its directory");
  });
  node.kill();
  node.restore(latest);
  restart_later(node);
}

void Nemesis::start_clone(SimulatedNode& node) {
  if (!calm()) return;
  const std::unique_ptr<SimulatedNode> clone = node.clone();
  clone->start();
  const auto disturbed = [&] { return clone->serving() || !node.serving(); };
  if (cluster_.time().run_until(disturbed, random_.below(3000) * 1ms))
    cluster_.ledger().broken("a clone of " + node.name() + " got in its way");
}

// Neither operator accepts a loss, so no message is written off. The machines come back empty, as new members.
void Nemesis::race_removals(SimulatedNode& node) {
  if (!calm() || joined_ || !victims_.empty()) return;
  const std::array leaving{&node, &other_than(node)};
  SimulatedNode* via = &any_node();
  while (std::ranges::count(leaving, via) > 0) via = &any_node();

  const auto answered = std::make_shared<std::size_t>();
  for (const SimulatedNode* each : leaving) {
    via->operations().remove_member(each->name(), server::OnLoss::Refuse, [answered](const auto&) { ++*answered; });
  }
  cluster_.run_until([&] { return *answered == leaving.size(); }, "both removals to be answered");
  for (SimulatedNode* each : leaving) {
    if (via->metadata().read()->member(each->id())) continue;
    victims_.insert(each->name());
    cluster_.excuse_disk(*each);
    snapshots_.erase(each->name());
    each->wipe();
    each->start();
  }
  cluster_.run_until_serving();
}

void Nemesis::skew_clock(SimulatedNode& node) { node.set_clock_error(2h * (static_cast<int>(random_.below(5)) - 2)); }

}  // namespace warren::test
