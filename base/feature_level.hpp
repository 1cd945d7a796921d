// A feature level names everything that nodes may store and send: commands, frames, fields and files. The cluster
// agrees on one level through Raft, and raises it only when every member understands the next.
#pragma once

#include <cstdint>

#include "base/tagged.hpp"

namespace warren {

using FeatureLevel = Tagged<struct FeatureLevelTag, std::uint16_t>;

inline constexpr FeatureLevel level_1{1};  // Release 0.1.
inline constexpr FeatureLevel level_2{2};  // Release 0.2.

inline constexpr FeatureLevel highest_level = level_2;

// Every way in which a node's behaviour depends on the level. Code compares the level with one of these, and never with
// a number, which scripts/lint enforces. So a release that drops a level deletes that level's rows here, and the
// compiler finds the rest. Each comment says what happens below the level.
namespace feature {

// Consensus.
inline constexpr FeatureLevel catalog_digests = level_2;    // Members whose catalogs differ go on serving.
inline constexpr FeatureLevel displaced_members = level_2;  // A wiped member's old directory is written off.
inline constexpr FeatureLevel directory_proofs = level_2;   // An older copy of a data directory may go unnoticed.
inline constexpr FeatureLevel pieces = level_2;             // A large message, snapshot or report is one frame.
inline constexpr FeatureLevel replacements = level_2;       // A dead node's queues are declared anew only after 3 s.
inline constexpr FeatureLevel zones = level_2;              // No member has a zone, and ha-min-zones is refused.

// The catalog. What it does instead is in server/catalog/level_1.hpp.
inline constexpr FeatureLevel decided_commands = level_2;    // Every node matches patterns for itself.
inline constexpr FeatureLevel checked_commands = level_2;    // A request's conditions are checked before it is ordered.
inline constexpr FeatureLevel staged_imports = level_2;      // A large import can fail part of the way.
inline constexpr FeatureLevel audit_trail = level_2;         // Only the node that was asked logs who asked.
inline constexpr FeatureLevel bridges = level_2;             // The settings of shovels and federation are only stored.
inline constexpr FeatureLevel timeout_policies = level_2;    // Only an import may set the key consumer-timeout.
inline constexpr FeatureLevel event_exchange = level_2;      // There is no amq.rabbitmq.event.
inline constexpr FeatureLevel stepwise_deletions = level_2;  // Bindings and transient queues go in one piece.

// Queues.
inline constexpr FeatureLevel absent_copies = level_2;      // A replica that leaves the in-sync set is forgotten.
inline constexpr FeatureLevel id_bitmaps = level_2;         // Sets of message ids are stored and sent as ranges.
inline constexpr FeatureLevel cluster_clock = level_2;      // Messages age by their master's wall clock.
inline constexpr FeatureLevel lost_consumers = level_2;     // A new master cannot tell which links had consumers.
inline constexpr FeatureLevel paced_reopening = level_2;    // After a failover all links reopen at once.
inline constexpr FeatureLevel message_accounts = level_2;   // Masters do not say what became of each message.
inline constexpr FeatureLevel careful_moves = level_2;      // A target queue cannot tell a move from a publish.
inline constexpr FeatureLevel priority_browsing = level_2;  // A priority queue is browsed in the order of arrival.
inline constexpr FeatureLevel held_deliveries = level_2;    // A channel does not say which queues its gets came from.
inline constexpr FeatureLevel backups = level_2;            // A backup and a restore are refused.
inline constexpr FeatureLevel cancels_in_turn = level_2;    // A cancel may overtake the deliveries that were due.
inline constexpr FeatureLevel declines = level_2;           // A delivery that crosses a close counts as a requeue.
inline constexpr FeatureLevel streams = level_2;            // A stream, and a policy key for streams, is refused.
inline constexpr FeatureLevel active_consumers = level_2;   // Masters do not say which consumer is the active one.
inline constexpr FeatureLevel tls_sessions = level_2;       // Connections do not report their cipher and certificate.
inline constexpr FeatureLevel protocol_names = level_2;     // Every connection is shown as one of AMQP.
inline constexpr FeatureLevel outside_users = level_2;      // A connection's report has "(outside)" in the user's name.
inline constexpr FeatureLevel tails = level_2;              // A tail of an exchange or a queue is refused.

// Protocols.
inline constexpr FeatureLevel mqtt = level_2;  // MQTT clients are refused.

// The message store.
inline constexpr FeatureLevel shared_payloads = level_2;  // Each queue's copy of a message is written in full.

}  // namespace feature
}  // namespace warren
