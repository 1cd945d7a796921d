// Keeps one connection open to one address, dialling again whenever it ends. It belongs to one executor.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "cluster/peers/peer_connection.hpp"

namespace warren::cluster {

class Dialler final : private PeerConnectionOwner {
 public:
  enum class End {
    Lost,    // An open connection ended. A new attempt has begun.
    Failed,  // An attempt to connect failed. The next follows after a delay.
  };

  // None of these may destroy the dialler.
  struct Events {
    std::function<std::optional<DataPurpose>()> purpose;
    std::function<void(PeerConnection&)> on_open;
    std::function<void(Bytes)> on_frame;
    std::function<void(End, const std::optional<Refusal>&)> on_end;
  };

  Dialler(Network& network, Executor& executor, Credentials& credentials, Address address, Events events);

  // Null unless it is open.
  PeerConnection* connection() const { return connection_ && connection_->open() ? connection_.get() : nullptr; }
  const Address& address() const { return address_; }

  // Gives up the connection or the attempt, without an event, and dials now.
  void restart();

  // Dials now, unless an attempt has only just begun or has got as far as the handshake.
  void hurry();

 private:
  void on_connected(StreamPtr stream);
  void on_open(PeerConnection& connection) override { events_.on_open(connection); }
  void on_frame(PeerConnection& /*connection*/, Bytes frame) override { events_.on_frame(std::move(frame)); }
  void on_end(PeerConnection& connection) override;
  void fail(const std::optional<Refusal>& refusal);

  Network& network_;
  Executor& executor_;
  Credentials& credentials_;
  Address address_;
  Events events_;
  std::unique_ptr<PeerConnection> connection_;
  Timer retry_;
  TimePoint began_;
  std::unique_ptr<Lifetime> attempt_;
};

}  // namespace warren::cluster
