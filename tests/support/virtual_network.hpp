// TCP between named hosts, on virtual time. A host's name is its address. Destroy streams and listeners before their
// executors, and all of them before the network.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/network.hpp"
#include "tests/support/virtual_time.hpp"

namespace warren::test {

class VirtualNetwork {
 public:
  struct Options {
    Duration min_latency = 100us;
    Duration max_latency = 500us;
    std::size_t socket_buffer_bytes = std::size_t{256} * 1024;  // In flight or unread, in each direction.
    std::uint64_t split_one_in = 4;                             // How often a write arrives in two parts. 0: never.
  };

  explicit VirtualNetwork(VirtualTime& time, std::uint64_t seed = 1);
  VirtualNetwork(VirtualTime& time, std::uint64_t seed, Options options);
  ~VirtualNetwork();

  // Connecting to a port where nothing listens is refused. Listeners ignore the host in their address.
  Network& host(const std::string& name);

  // Cuts are silent: bytes wait, as TCP would retransmit them, and new connections time out.
  void cut(const std::string& a, const std::string& b);
  void cut_one_way(const std::string& from, const std::string& to);
  void mend(const std::string& a, const std::string& b);
  void isolate(const std::string& name);  // From every other host, until rejoin() or mend_all().
  void rejoin(const std::string& name);
  void mend_all();

  // Both ends see a reset, and bytes in flight are lost. Returns how many connections there were.
  std::size_t reset(const std::string& a, const std::string& b);
  // Only one of them, picked by the seed.
  void reset_one(const std::string& a, const std::string& b);

  // Nothing more passes on this thread's connections, and nobody is told. New ones work.
  void forget_connections_of(const Executor& executor);

  // The host's process dies: its connections close and its ports refuse. Destroying its streams does the same.
  void kill(const std::string& name);

  // As kill(), but nobody is told, and the host is isolated. After rejoin() it resets what its peers still send.
  void cut_power(const std::string& name);

  std::uint64_t bytes_sent(const std::string& from, const std::string& to) const;

  struct Fabric;

 private:
  std::shared_ptr<Fabric> fabric_;
};

}  // namespace warren::test
