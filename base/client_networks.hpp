// The networks over which a node connects to servers that are not its peers, each with TLS settings of its own.
#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/network.hpp"

namespace warren {

// The files are PEM.
struct ClientTls {
  std::string authority_file;  // Whom to trust. Without it, whom the system trusts.
  std::string certificate_file;
  std::string key_file;
  std::string server_name;  // What the server's certificate must name, if that is not the host that is dialled.
  bool verifies_server = true;

  auto operator<=>(const ClientTls&) const = default;
};

// Gives the network for these settings, or a plain one for none. It may read files, so call it off the event loops, and
// from one thread only.
using ClientNetworks = std::function<Result<std::shared_ptr<Network>>(const std::optional<ClientTls>&)>;

}  // namespace warren
