// Translates between Warren's Raft values and libraft's structs. Only RaftCore uses it.
#pragma once

#include <span>
#include <vector>

#include "cluster/consensus/raft/raft_types.hpp"

// The header asserts the sizes of unnamed structs, which C++ does not allow.
#pragma push_macro("static_assert")
#define static_assert(...)  // NOLINT
extern "C" {
#include <raft.h>
}
#pragma pop_macro("static_assert")

namespace warren::cluster::libraft {

// The library wants an address for each server, and never uses it.
inline constexpr const char* no_address = "-";

// The memory that these functions allocate passes to libraft with the event that carries it. libraft never looks into
// commands or snapshots, so it is given placeholders for them.
raft_snapshot_metadata to_metadata(const AppliedMark& mark);
raft_configuration to_configuration(const Configuration& configuration);
std::vector<raft_entry> to_entries(std::span<const LogEntry> entries);

// `entries` receives the array that an AppendRequest points to.
raft_message to_message(NodeId from, const RaftMessage& message, std::vector<raft_entry>& entries);

// A snapshot comes back empty, for the caller to fill.
RaftMessage from_message(const raft_message& message, const RaftState& state);

bool same_servers(const raft_configuration& theirs, const Configuration& ours);

// Checks a message before libraft sees it. The library trusts its peers: a zero term or a repeated server would corrupt
// its state.
bool well_formed(const RaftMessage& message);

}  // namespace warren::cluster::libraft
