// Who asked for a change. It travels with the command, so that every node writes the same events about it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warren::server {

// Where a user is connected from. Any of these may be empty.
struct ClientInfo {
  std::string address;   // HOST:PORT
  std::string protocol;  // Such as "AMQP" or "HTTP".
  std::string name;      // What the client calls itself. Nothing checks it.

  bool operator==(const ClientInfo&) const = default;
  void fields(auto& visit) { visit(address, protocol, name); }

  // " from 10.0.0.7:51234 over AMQP (client 'billing')", to follow a user's name in the log.
  std::string text() const;

  // Cuts a name that a client gave to a length that is fit to store.
  static std::string shortened(std::string_view name);
};

struct Actor {
  std::string user;  // Empty when the cluster acts by itself.
  ClientInfo client;

  bool operator==(const Actor&) const = default;
  void fields(auto& visit) { visit(user, client); }
};

// What the audit trail should say of a command, and the catalog cannot see for itself.
struct AuditNote {
  Actor actor;
  std::optional<std::uint64_t> messages;  // How many go with the change. Unset if that is not known.
  std::string reason;

  bool operator==(const AuditNote&) const = default;
  void fields(auto& visit) { visit(actor, messages, reason); }
};

// The reason by which the audit trail tells a queue's expiry from its other ways to go.
inline constexpr std::string_view expiry_reason = "it was unused for longer than its 'expires' allows";

}  // namespace warren::server
