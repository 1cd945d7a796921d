#include "server/node/directory_check.hpp"

#include <fmt/core.h>

#include <system_error>

#include "base/wire.hpp"
#include "cluster/consensus/store/directory_owner.hpp"
#include "cluster/storage/files/owner_stamp.hpp"

namespace warren::server {
namespace {

struct DirectoryStamp {
  NodeId node;
  std::uint64_t starts = 0;
  BootId boot;  // Tells apart two copies that have been started equally often.

  void fields(auto& visit) { visit(node, starts, boot); }
};

DirectoryStamp stamp_from(const std::string& encoded) {
  return wire::decode<DirectoryStamp>(encoded).value_or(DirectoryStamp{});
}

bool has_message_files(cluster::FileSystem& files, const std::string& messages) {
  if (files.open(messages + "/checkpoint-0") || files.open(messages + "/checkpoint-1")) return true;
  return files.open(messages + "/journal-0") != nullptr;
}

Error mismatched_halves(std::string_view messages, std::string_view problem, std::string_view remedy) {
  return {ErrorCode::PreconditionFailed,
          fmt::format(
              "{} {}: {}. If that cannot be done, a lone node can go on with what it has after 'warren recover'. On "
              "a member of a cluster, {}",
              messages, problem, remedy, cluster::start_empty_advice)};
}

Result<MessageStoreTrust> compare_halves(const cluster::DirectoryOwner& owner, cluster::FileSystem& files,
                                         const std::string& messages) {
  const std::optional<std::string> found = cluster::OwnerStamp(files, messages).value();
  if (!owner.node) return MessageStoreTrust::Proved;  // Consensus refuses a new cluster.db beside old messages.
  if (found.value_or("") == owner.stamp || found == owner.next_stamp) return MessageStoreTrust::Proved;
  if (owner.stamp.empty()) return MessageStoreTrust::Unproved;
  if (!found) {
    if (has_message_files(files, messages)) return MessageStoreTrust::Unproved;
    return mismatched_halves(messages, "is missing or empty, although this node has run before",
                             "mount it or put it back");
  }

  const DirectoryStamp stamp = stamp_from(*found);
  if (stamp.node != owner.node)
    return mismatched_halves(messages, "belongs to another node than cluster.db", "put back this node's own");
  return mismatched_halves(
      messages, stamp.starts < stamp_from(owner.stamp).starts ? "is older than cluster.db" : "is newer than cluster.db",
      "use both from the same copy, and restore a backup into an empty directory, where no cluster.db-wal is left");
}

}  // namespace

Result<MessageStoreTrust> check_directory(cluster::RaftStore& raft_store, cluster::FileSystem& files,
                                          const std::string& messages) {
  const auto owner = cluster::read_directory_owner(raft_store);
  WARREN_TRY(owner);
  try {
    return compare_halves(*owner, files, messages);
  } catch (const std::system_error& failure) {
    return Error{ErrorCode::Io, failure.what()};
  }
}

Result<> stamp_directory(cluster::RaftStore& raft_store, cluster::Store& store, BootId boot) {
  const auto owner = cluster::read_directory_owner(raft_store);
  WARREN_TRY(owner);
  const std::string current = store.owner_stamp().value_or("");
  const std::string next = wire::encode(DirectoryStamp{owner->node, stamp_from(current).starts + 1, boot});
  WARREN_TRY(cluster::expect_stamps(raft_store, current, next));
  WARREN_TRY(store.set_owner_stamp(next));
  return cluster::expect_stamps(raft_store, next, next);
}

Result<> waive_directory_check(cluster::RaftStore& raft_store) { return cluster::expect_stamps(raft_store, "", ""); }

}  // namespace warren::server
