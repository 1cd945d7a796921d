// Where a broker is and how to log in to it, as an amqp:// or amqps:// URI says.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/client_networks.hpp"

namespace warren::server::amqp {

struct Uri {
  Address address;  // The host is empty if the URI has none, which means this very cluster.
  std::string user;
  std::optional<std::string> password;
  std::optional<std::string> vhost;
  std::optional<ClientTls> tls;
  bool logs_in_by_certificate = false;
  std::chrono::seconds heartbeat = 10s;  // Zero for none.
  Milliseconds connection_timeout = 10s;
  std::string shown;  // Without the user, the password and the query, and so fit for anyone to see.

  bool is_local() const { return address.host.empty(); }

  // An error never quotes the text, which may hold a password.
  static Result<Uri> parse(std::string_view text);
};

}  // namespace warren::server::amqp
