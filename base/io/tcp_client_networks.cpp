#include "base/io/tcp_client_networks.hpp"

#include <map>

#include "base/io/tcp_network.hpp"
#include "base/io/tls.hpp"

namespace warren {
namespace {

Result<std::shared_ptr<Network>> make_client_network(const std::optional<ClientTls>& tls) {
  if (!tls) return std::shared_ptr<Network>(std::make_shared<TcpNetwork>());
  const auto context = TlsContext::load({.certificate_file = tls->certificate_file,
                                         .key_file = tls->key_file.empty() ? tls->certificate_file : tls->key_file,
                                         .authority_file = tls->authority_file,
                                         .server_name = tls->server_name,
                                         .verifies_server = tls->verifies_server});
  WARREN_TRY(context);
  return std::shared_ptr<Network>(std::make_shared<TcpNetwork>(TcpNetwork::Options{.tls = *context}));
}

}  // namespace

ClientNetworks tcp_client_networks() {
  const auto in_use = std::make_shared<std::map<std::optional<ClientTls>, std::weak_ptr<Network>>>();
  return [in_use](const std::optional<ClientTls>& tls) -> Result<std::shared_ptr<Network>> {
    std::erase_if(*in_use, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<Network>& known = (*in_use)[tls];
    if (std::shared_ptr<Network> shared = known.lock()) return shared;
    auto made = make_client_network(tls);
    if (made) known = *made;
    return made;
  };
}

}  // namespace warren
