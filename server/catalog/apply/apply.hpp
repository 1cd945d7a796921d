// What each command does. All are deterministic, and one that fails has changed nothing that
// clients can see.
#pragma once

#include <vector>

#include "base/result.hpp"
#include "server/catalog/apply/editor.hpp"
#include "server/catalog/commands.hpp"
#include "server/catalog/deletion_step.hpp"
#include "server/catalog/precondition.hpp"

namespace warren::server {

// apply.cpp
// The rules that concern a request as a whole, and not each step of it.
Result<> check_request(const Catalog& catalog, const Command& command, const Precondition& precondition,
                       const AuditNote& note);

// Applies any command, and enters it in the audit trail.
Result<Outcome> apply_command(Editor& editor, const Command& command);
Result<Outcome> apply(Editor& editor, const Batch& command);

// A cheap copy on which to try a command without changing the original. It cannot route messages.
Catalog scratch_copy(const Catalog& catalog);

// accounts.cpp
Result<Outcome> apply(Editor& editor, const Seed& command);
Result<Outcome> apply(Editor& editor, const PutVhost& command);
Result<Outcome> apply(Editor& editor, const DeleteVhost& command);
Result<Outcome> apply(Editor& editor, const PutUser& command);
Result<Outcome> apply(Editor& editor, const DeleteUser& command);
Result<Outcome> apply(Editor& editor, const PutPermission& command);
Result<Outcome> apply(Editor& editor, const DeletePermission& command);
Result<Outcome> apply(Editor& editor, const PutTopicPermission& command);
Result<Outcome> apply(Editor& editor, const DeleteTopicPermission& command);
Result<Outcome> apply(Editor& editor, const LogOut& command);

// Those that the vhost lacks, of the ones that it has at this level.
void add_standard_exchanges(Editor& editor, Vhost& vhost, FeatureLevel level);

// Revokes those of up to `most` users, and says of how many.
std::size_t revoke_some_permissions(Editor& editor, Vhost& vhost, std::size_t most);

// With all that is in it.
void remove_vhost(Editor& editor, Vhost& vhost);

// With {username} and {vhost} filled in.
std::string expand_topic_pattern(std::string pattern, const PutTopicPermission& command);

// topology.cpp
Result<Outcome> apply(Editor& editor, const DeclareExchange& command);
Result<Outcome> apply(Editor& editor, const DeleteExchange& command);
Result<Outcome> apply(Editor& editor, const DeclareQueue& command);
Result<Outcome> apply(Editor& editor, const DeleteQueue& command);
Result<Outcome> apply(Editor& editor, const DeleteOwnedQueues& command);
Result<Outcome> apply(Editor& editor, const SetQueueExpiry& command);
Result<Outcome> apply(Editor& editor, const RecordPurge& command);
Result<Outcome> apply(Editor& editor, const RecordForgetting& command);
Result<Outcome> apply(Editor& editor, const Bind& command);
Result<Outcome> apply(Editor& editor, const Unbind& command);

// Makes a queue that precheck() has passed. Under Stay, its master is on `command.node` whatever its locator says.
enum class Locate : std::uint8_t { ByRule, Stay };
Result<Outcome> create_queue(Editor& editor, const DeclareQueue& command, Locate locate);

// settings.cpp
Result<Outcome> apply(Editor& editor, const PutPolicy& command);
Result<Outcome> apply(Editor& editor, const DeletePolicy& command);
Result<Outcome> apply(Editor& editor, const SetParameter& command);
Result<Outcome> apply(Editor& editor, const SetGlobalParameter& command);
Result<Outcome> apply(Editor& editor, const SetLimit& command);

// Each gives one object the policies that the leader has decided, and the settings that follow from them.
void reassign_queue(Editor& editor, const Vhost& vhost, const std::string& name);
void reassign_exchange(Editor& editor, Vhost& vhost, const std::string& name);

// unfinished.cpp
Result<Outcome> apply(Editor& editor, const ContinueChange& command);
Result<Outcome> apply(Editor& editor, const SweepBindings& command);

// moves.cpp
Result<Outcome> apply(Editor& editor, const StartMove& command);
Result<Outcome> apply(Editor& editor, const CancelMove& command);
Result<Outcome> apply(Editor& editor, const UpdateMove& command);

// imports.cpp
Result<Outcome> apply(Editor& editor, const StageImport& command);
Result<Outcome> apply(Editor& editor, const DecideImport& command);
Result<Outcome> apply(Editor& editor, const ContinueImport& command);
void drop_uncommitted_imports(Editor& editor, NodeId node);

// Fails if a committed import is about to declare the same queue or exchange differently.
Result<> check_against_imports(const Catalog& catalog, const Command& command);

// The action of the event that reports a step of a committed import which could not be applied.
inline constexpr std::string_view import_step_skipped = "import_step_skipped";

// cluster.cpp
Result<Outcome> apply(Editor& editor, const ChangePlacements& command);
Result<Outcome> apply(Editor& editor, const DeleteQueues& command);
Result<Outcome> apply(Editor& editor, const RecordEvent& command);
Result<Outcome> apply(Editor& editor, const MakeShards& command);
Result<Outcome> apply(Editor& editor, const PlaceBridges& command);
void change_members(Editor& editor, std::vector<cluster::Member> members);

// The queues that do not outlast their node's process: its exclusive ones, and its unmirrored non-durable ones.
DeletionStep queues_gone_with(const Catalog& catalog, NodeId node, std::size_t step_size = SIZE_MAX);
void remove_gone_queues(Editor& editor, const std::vector<QueueId>& gone);

}  // namespace warren::server
