#include "base/io/tcp_client_networks.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <utility>
#include <vector>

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

using FileTimes = std::vector<std::filesystem::file_time_type>;

// Reading a pipe or a device might never end.
Result<FileTimes> times_of_files(const ClientTls& tls) {
  FileTimes times;
  for (const std::string& file : {tls.authority_file, tls.certificate_file, tls.key_file}) {
    if (file.empty()) continue;
    std::error_code cause;
    if (!std::filesystem::is_regular_file(file, cause)) {
      return Error{ErrorCode::Invalid, fmt::format("cannot read {}: {}", file, cause ? cause.message() : "not a file")};
    }
    times.push_back(std::filesystem::last_write_time(file, cause));
  }
  return times;
}

}  // namespace

ClientNetworks tcp_client_networks() {
  using Key = std::pair<std::optional<ClientTls>, FileTimes>;
  const auto in_use = std::make_shared<std::map<Key, std::weak_ptr<Network>>>();
  return [in_use](const std::optional<ClientTls>& tls) -> Result<std::shared_ptr<Network>> {
    std::erase_if(*in_use, [](const auto& entry) { return entry.second.expired(); });
    const auto times = times_of_files(tls.value_or(ClientTls{}));
    WARREN_TRY(times);
    std::weak_ptr<Network>& known = (*in_use)[{tls, *times}];
    if (std::shared_ptr<Network> shared = known.lock()) return shared;
    auto made = make_client_network(tls);
    if (made) known = *made;
    return made;
  };
}

}  // namespace warren
