#include "cluster/peers/dialler.hpp"

namespace warren::cluster {
namespace {

// This need not be short: a peer that comes back dials this node, which then dials it at once. Looking up the host name
// has a separate limit.
constexpr Duration connect_limit = 2s;
constexpr Duration retry_after_failure = 200ms;

// Even an address that leads back to this node is tried again, slowly: its DNS entry may be out of date, as when two
// containers have swapped their addresses.
Duration retry_delay_after(const std::optional<Refusal>& refusal) {
  if (!refusal || refusal->cause == Refusal::Cause::HungUp) return retry_after_failure;
  return refusal->cause == Refusal::Cause::Self ? 5s : 1s;
}

}  // namespace

Dialler::Dialler(Network& network, Executor& executor, Credentials& credentials, Address address, Events events)
    : network_(network),
      executor_(executor),
      credentials_(credentials),
      address_(std::move(address)),
      events_(std::move(events)),
      retry_(executor) {
  restart();
}

void Dialler::restart() {
  connection_.reset();
  retry_.cancel();
  began_ = executor_.now();
  attempt_ = std::make_unique<Lifetime>();
  network_.connect(executor_, address_, connect_limit,
                   attempt_->guard([this](StreamPtr stream, std::error_code) { on_connected(std::move(stream)); }));
}

void Dialler::hurry() {
  if (!connection_ && (retry_.pending() || executor_.now() - began_ > retry_after_failure)) restart();
}

void Dialler::on_connected(StreamPtr stream) {
  if (!stream) return fail(std::nullopt);
  connection_ = std::make_unique<PeerConnection>(executor_, std::move(stream), static_cast<PeerConnectionOwner&>(*this),
                                                 credentials_, Handshake::Side::Dialler, events_.purpose());
}

void Dialler::on_end(PeerConnection& connection) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the connection is about to be destroyed.
  const std::optional<Refusal> refusal = connection.refusal();
  if (!connection.open()) return fail(refusal);
  restart();
  events_.on_end(End::Lost, refusal);
}

void Dialler::fail(const std::optional<Refusal>& refusal) {
  connection_.reset();
  retry_.start(retry_delay_after(refusal), [this] { restart(); });
  events_.on_end(End::Failed, refusal);
}

}  // namespace warren::cluster
