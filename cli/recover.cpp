#include "cli/recover.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <memory>
#include <random>

#include "base/text.hpp"
#include "cli/data_directory.hpp"
#include "cluster/consensus/recovery.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::cli {
namespace {

constexpr std::size_t queues_listed = 20;

struct RecoverOptions {
  std::string data_directory = "warren-data";
  bool agreed = false;
};

void list_endangered(const std::vector<std::string>& queues, std::string_view fate) {
  if (queues.empty()) return;
  fmt::print("\n{} {}:\n", queues.size() == 1 ? "1 queue" : fmt::format("{} queues", queues.size()), fate);
  for (std::size_t i = 0; i < std::min(queues.size(), queues_listed); ++i)
    fmt::print("  {}\n", text::printable(queues[i]));
  if (queues.size() > queues_listed) fmt::print("  and {} more\n", queues.size() - queues_listed);
}

void describe_losses(const cluster::Survivor& survivor, const server::Catalog& catalog) {
  std::vector<std::string> behind;
  std::vector<std::string> elsewhere;
  std::size_t in_sync = 0;
  for (const auto& [id, queue] : catalog.queues) {
    if (!queue->durable || queue->owner) continue;
    const cluster::InSyncReplica* replica = queue->placement.in_sync_on(survivor.node);
    if (replica && !replica->lost) {
      ++in_sync;
      continue;
    }
    const std::string& name = queue->delays_for.empty() ? queue->name : queue->delays_for;
    (queue->placement.includes(survivor.node) ? behind : elsewhere)
        .push_back(fmt::format("{} in vhost {}", name, queue->vhost));
  }
  fmt::print("{} has the cluster's log up to entry {}. If other nodes survive, recover the one with the highest.\n",
             survivor.name, survivor.last_index);
  fmt::print("Durable queues with a copy here that was in sync at that entry: {}.\n", in_sync);
  list_endangered(behind, "with a copy here that was not in sync, which may lack confirmed messages");
  list_endangered(elsewhere, "with no copy here, whose messages are all lost");
  fmt::print("\n");
  std::fflush(stdout);
}

void recover_node(const RecoverOptions& options) {
  const std::filesystem::path file = std::filesystem::path(options.data_directory) / cluster::raft_store_file;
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
  if (survivor.others.empty()) {
    fmt::print("{} is the only member of its cluster, so there is nothing to recover.\n", survivor.name);
    return;
  }

  describe_losses(survivor, *metadata.read());
  const std::string others = fmt::format("{}", fmt::join(survivor.others, ", "));
  confirm(
      fmt::format("This removes {} from the cluster for good; stop them first. Whatever the cluster did after {} last "
                  "heard from it is lost, messages included.",
                  others, survivor.name),
      options.agreed);

  std::random_device device;
  Random random(std::uniform_int_distribution<std::uint64_t>()(device));
  must(cluster::recover_alone(*store, random, std::chrono::floor<Milliseconds>(std::chrono::system_clock::now())));
  fmt::print("{} is now a cluster of one. Start it as before; {} can join it again with an empty data directory.\n",
             survivor.name, others);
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
  command->add_flag("--accept-loss,--yes", options->agreed, "Go ahead although messages and definitions may be lost");
}

}  // namespace warren::cli
