#include "cli/offline/queue_names.hpp"

#include <cstdint>
#include <cstdlib>
#include <system_error>
#include <variant>

#include "cluster/consensus/membership/recovery.hpp"
#include "cluster/consensus/store/raft_store.hpp"
#include "server/catalog/metadata.hpp"

namespace warren::cli {
namespace {

std::map<QueueId, QueueName> queue_names_in_table(cluster::RaftStore& store) {
  const auto rows = store.peek({"queues", {"id", "vhost", "name"}});
  if (!rows) return {};
  std::map<QueueId, QueueName> names;
  for (const cluster::Row& row : *rows) {
    const auto* id = std::get_if<std::int64_t>(&row.at(0));
    const auto* vhost = std::get_if<std::string>(&row.at(1));
    const auto* name = std::get_if<std::string>(&row.at(2));
    if (id && vhost && name) names[QueueId(static_cast<std::uint64_t>(*id))] = {*vhost, *name};
  }
  return names;
}

// After a crash the newest queues are only in the Raft log, so the log is replayed. If that fails, because the log is
// damaged or the node was removed, the names in the table must do.
std::map<QueueId, QueueName> queue_names_in(const std::filesystem::path& file) {
  const auto store = cluster::open_sqlite_store(file);
  if (!store) return {};
  std::map<QueueId, QueueName> names = queue_names_in_table(**store);
  server::Metadata metadata(0);
  if (!cluster::inspect_survivor(**store, metadata)) return names;
  const auto catalog = metadata.read();
  for (const auto& [id, queue] : catalog->queues) names[id] = {queue->vhost, queue->name};
  return names;
}

}  // namespace

// SQLite writes beside a file even to read it, so it is given a private copy.
std::map<QueueId, QueueName> read_queue_names(const std::filesystem::path& data_directory) {
  std::error_code failure;
  std::string scratch = std::filesystem::temp_directory_path(failure) / "warren-XXXXXX";
  if (failure || ::mkdtemp(scratch.data()) == nullptr) return {};

  const std::string original = data_directory / cluster::raft_store_file;
  const std::string copy = std::filesystem::path(scratch) / cluster::raft_store_file;
  std::map<QueueId, QueueName> names;
  if (std::filesystem::copy_file(original, copy, failure)) {
    std::filesystem::copy_file(original + "-wal", copy + "-wal", failure);  // An orderly stop leaves none.
    names = queue_names_in(copy);
  }
  std::filesystem::remove_all(scratch, failure);
  return names;
}

}  // namespace warren::cli
