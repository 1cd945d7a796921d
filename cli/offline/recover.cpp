#include "cli/offline/recover.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <random>

#include "base/text.hpp"
#include "cli/data_directory.hpp"
#include "cli/offline/survivors.hpp"
#include "cluster/consensus/membership/recovery.hpp"
#include "server/catalog/last_copies.hpp"
#include "server/catalog/metadata.hpp"
#include "server/node/directory_check.hpp"

namespace warren::cli {
namespace {

constexpr std::size_t queues_listed = 20;

struct RecoverOptions {
  std::string data_directory = "warren-data";
  std::vector<std::string> survivors;
  std::optional<std::string> rejoin_code;
  bool agreed = false;
};

struct Losses {
  std::vector<std::string> waiting;
  std::vector<std::string> displaced;
  std::vector<std::string> behind;
  std::vector<std::string> elsewhere;
  std::map<std::string, std::size_t> complete_on;  // How many of the last two kinds each other node could save.
};

void list_endangered(const std::vector<std::string>& queues, std::string_view fate) {
  if (queues.empty()) return;
  fmt::print("\n{} {}:\n", queues.size() == 1 ? "1 queue" : fmt::format("{} queues", queues.size()), fate);
  for (std::size_t i = 0; i < std::min(queues.size(), queues_listed); ++i)
    fmt::print("  {}\n", text::printable(queues[i]));
  if (queues.size() > queues_listed) fmt::print("  and {} more\n", queues.size() - queues_listed);
}

// A durable queue of which this node has no complete copy.
void note_endangered(Losses& losses, const server::Queue& queue, NodeId self, const std::vector<NodeId>& survivors,
                     const server::Catalog& catalog) {
  std::string line =
      fmt::format("{} in vhost {}", queue.delays_for.empty() ? queue.name : queue.delays_for, queue.vhost);
  const std::vector<NodeId> complete = server::complete_copies(queue.placement);
  const auto survives = [&](NodeId node) { return std::ranges::count(survivors, node) > 0; };
  const auto is_displaced = [&](NodeId node) {
    return std::ranges::count(catalog.displaced, node, &cluster::Member::id) > 0;
  };
  if (std::ranges::any_of(complete, survives)) return losses.waiting.push_back(std::move(line));
  if (const auto old = std::ranges::find_if(complete, is_displaced); old != complete.end()) {
    return losses.displaced.push_back(fmt::format("{}, on {}", line, catalog.node_name(*old)));
  }
  for (const NodeId node : complete) ++losses.complete_on[catalog.node_name(node)];
  (queue.placement.includes(self) ? losses.behind : losses.elsewhere).push_back(std::move(line));
}

void describe_losses(const cluster::Survivor& self, const std::vector<NodeId>& survivors,
                     const server::Catalog& catalog) {
  Losses losses;
  std::size_t in_sync = 0;
  for (const auto& [id, queue] : catalog.queues) {
    if (!queue->durable || queue->owner) continue;
    if (std::ranges::count(server::complete_copies(queue->placement), self.node) > 0) {
      ++in_sync;
    } else {
      note_endangered(losses, *queue, self.node, survivors, catalog);
    }
  }
  fmt::print(
      "This is {0}. If other nodes survive, recover the one with the highest TERM.ENTRY after the @.\n"
      "If that is not this one, give it --survivor {0}\n",
      survivor_label(self));
  fmt::print("Durable queues with a copy here that was in sync at its last entry: {}.\n", in_sync);
  list_endangered(losses.waiting, "with a complete copy on another survivor, which will wait for it to rejoin");
  list_endangered(losses.displaced,
                  "with a complete copy only in a node's earlier data directory. Read that with 'warren salvage "
                  "--replicas', and then remove the member NAME.old");
  list_endangered(losses.behind, "with a copy here that was not in sync, which may lack confirmed messages");
  list_endangered(losses.elsewhere, "with no copy here, whose messages are all lost");
  fmt::print("\n");
  for (const auto& [node, count] : losses.complete_on) {
    fmt::print("{0} has a complete copy of {1} of these. If its disk survives, name it with --survivor to keep them.\n",
               node, count);
  }
  std::fflush(stdout);
}

void print_rejoin_codes(const std::vector<cluster::Survivor>& survivors) {
  for (const cluster::Survivor& other : survivors) {
    fmt::print("Do not empty {0}'s: run 'warren recover --rejoin {1}' on it, then start {0} as before.\n", other.name,
               rejoin_code(other));
  }
}

void prepare_survivor(const std::string& code, bool agreed, const cluster::Survivor& self, cluster::RaftStore& store,
                      const server::Metadata& metadata) {
  if (code != rejoin_code(self)) {
    throw Failure(
        fmt::format("--rejoin: that is not the code for this directory. First recover another node with "
                    "--survivor {}, which prints it. If that has been done without this directory, 'warren salvage "
                    "--replicas' reads its messages",
                    survivor_label(self)));
  }
  confirm(fmt::format("This makes {} forget the old cluster and keep its messages.", self.name), agreed);
  must(cluster::prepare_to_rejoin(store, metadata));
  fmt::print("Start {} as before, and it will join the recovered cluster.\n", self.name);
}

void accept_mismatched_halves(const RecoverOptions& options, cluster::RaftStore& store) {
  confirm(
      "cluster.db and messages/ do not belong together. This lets the node start with both as they are: queues that "
      "cluster.db does not know are set aside, and messages that messages/ lacks are lost.",
      options.agreed);
  must(server::waive_directory_check(store));
}

void recover_node(const RecoverOptions& options) {
  const std::filesystem::path directory = options.data_directory;
  const std::filesystem::path file = directory / cluster::raft_store_file;
  if (std::error_code failure; !std::filesystem::exists(file, failure)) {
    if (failure) {
      throw Failure(fmt::format("cannot look into {}: {}. Run this as the user that runs the node",
                                options.data_directory, failure.message()));
    }
    throw Failure(fmt::format("{} is not a node's data directory: it has no {}", options.data_directory,
                              cluster::raft_store_file));
  }
  const DataDirectory lock(options.data_directory);
  const auto store = must(cluster::open_sqlite_store(file));
  server::Metadata metadata(0);
  const cluster::Survivor survivor = must(cluster::inspect_survivor(*store, metadata));
  const auto halves =
      server::check_directory(*store, *cluster::make_posix_file_system(), (directory / "messages").string());
  const bool mismatched = !halves && halves.error().code == ErrorCode::PreconditionFailed;
  const std::vector<cluster::Survivor> rejoining = other_survivors(options.survivors, survivor, *metadata.read());
  if (survivor.others.empty()) {
    print_rejoin_codes(rejoining);  // Once more, if this node has been recovered already.
    if (!mismatched)
      return fmt::print("{} is the only member of its cluster, so there is nothing to recover.\n", survivor.name);
    accept_mismatched_halves(options, *store);
    return fmt::print("{} can start again.\n", survivor.name);
  }
  if (options.rejoin_code) return prepare_survivor(*options.rejoin_code, options.agreed, survivor, *store, metadata);

  std::vector<NodeId> survivors;
  for (const cluster::Survivor& other : rejoining) {
    if (other.node && std::ranges::count(survivors, other.node) == 0) survivors.push_back(other.node);
  }
  describe_losses(survivor, survivors, *metadata.read());
  if (!survivors.empty() && metadata.read()->level < feature::displaced_members) {
    fmt::print(
        "Keeping a survivor raises the feature level to 2, even if it is held, so release 0.1 cannot run here "
        "again.\n");
  }
  const std::string others = fmt::format("{}", fmt::join(survivor.others, ", "));
  confirm(
      fmt::format("This removes {} from the cluster for good; stop them first. Whatever the cluster did after {} last "
                  "heard from it is lost, messages included.",
                  others, survivor.name),
      options.agreed);
  if (mismatched) accept_mismatched_halves(options, *store);

  std::random_device device;
  Random random(std::uniform_int_distribution<std::uint64_t>()(device));
  must(cluster::recover_alone(*store, random, std::chrono::floor<Milliseconds>(std::chrono::system_clock::now()),
                              survivors));
  fmt::print(
      "{0} is now a cluster of one. Start it as before. Then start {1} with a new and empty data directory and with "
      "--join naming {0}'s cluster address, without which they could found a second cluster.\n",
      survivor.name, options.survivors.empty() ? others : "each node that is no survivor");
  print_rejoin_codes(rejoining);
}

}  // namespace

void add_recover_command(CLI::App& program) {
  const auto options = std::make_shared<RecoverOptions>();
  CLI::App* command =
      program.add_subcommand("recover", "Make a stopped node a cluster of one, after losing a majority");
  command->group("Operate")->callback([options] { recover_node(*options); });
  command->add_option("--data-dir", options->data_directory, "The node's data directory [warren-data]")
      ->type_name("DIR")
      ->envname("WARREN_DATA_DIR");
  CLI::Option* survivor = command
                              ->add_option("--survivor", options->survivors,
                                           "Another member whose disk survives, and whose messages are to be kept")
                              ->type_name("NAME@TERM.ENTRY");
  command->add_option("--rejoin", options->rejoin_code, "Prepare such a member to join the node that was recovered")
      ->type_name("CODE")
      ->excludes(survivor);
  command->add_flag("--accept-loss,--yes", options->agreed, "Go ahead although messages and definitions may be lost");
}

}  // namespace warren::cli
