// The real Network: TCP, with or without TLS. Its executors must be EventLoops.
#pragma once

#include <cstdint>
#include <memory>

#include "base/io/trusted_proxies.hpp"
#include "base/network.hpp"

namespace warren {

class Resolver;
class TlsContext;

class TcpNetwork final : public Network {
 public:
  // Which streams speak TLS, given a context. The first two let the nodes of a cluster change over one at a time.
  enum class TlsUse : std::uint8_t {
    Allowed,    // Listeners take both kinds of stream. Dialled ones are plain.
    Preferred,  // Listeners take both kinds of stream. Dialled ones speak TLS.
    Required,
  };

  struct Options {
    // Without it every stream is plain. The handshake happens as the stream is first used, so the time limit of the
    // protocol above covers it, and its failure arrives in on_closed.
    std::shared_ptr<TlsContext> tls;

    // Listeners refuse a connection that would leave the process fewer descriptors than this for files and peers.
    int spare_descriptors = 0;

    // Unless zero, a stream ends once the other machine has taken nothing for this long, even while it is idle.
    std::chrono::seconds silence_limit{0};

    // Unless zero, looking up a host's name may take this long, and the timeout of connect() begins only afterwards.
    Duration lookup_limit{0};

    TlsUse tls_use = TlsUse::Required;

    // Their connections must begin with a header of the PROXY protocol. Nobody else's may.
    TrustedProxies proxies;
  };

  TcpNetwork() : TcpNetwork(Options{}) {}
  explicit TcpNetwork(Options options);
  TcpNetwork(Options options, std::shared_ptr<Resolver> resolver);

  // The host "::" takes both IPv4 and IPv6, or IPv4 alone on a machine without IPv6.
  Result<std::unique_ptr<Listener>> listen(Executor& executor, const Address& address,
                                           std::function<void(StreamPtr)> on_accept) override;
  void connect(Executor& executor, const Address& address, Duration timeout,
               std::function<void(StreamPtr, std::error_code)> done) override;

  // For a listener of this network that asked for port 0.
  static std::uint16_t port_of(const Listener& listener);

 private:
  Options options_;
  std::shared_ptr<Resolver> resolver_;
};

}  // namespace warren
