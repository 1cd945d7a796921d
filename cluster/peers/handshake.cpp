#include "cluster/peers/handshake.hpp"

#include <fmt/core.h>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"

namespace warren::cluster {
namespace {

constexpr std::string_view hello_magic = "WARREN";

}  // namespace

Handshake::Handshake(Side side, Credentials& credentials, const StreamInfo& stream, std::optional<DataPurpose> data)
    : side_(side),
      self_(credentials.identity),
      level_(credentials.level),
      history_(credentials.history),
      secret_(credentials.secret),
      second_secret_(credentials.second_secret),
      remote_host_(stream.remote.host) {
  // The nonce is hashed, because one raw output of the seeded generator would reveal all the later ones.
  const std::string unique = wire::encode(std::pair(self_.boot, credentials.random.next()));
  const Hello hello{self_, data, crypto::digest(crypto::Digest::Sha256, unique)};
  own_hello_ = std::string(hello_magic) + wire::encode(level_) + wire::encode(hello) + wire::encode(self_.release) +
               wire::encode(history_);
}

Handshake::Step Handshake::receive(std::string_view frame) {
  return peer_hello_.empty() ? receive_hello(frame) : receive_proof(frame);
}

Handshake::Step Handshake::receive_hello(std::string_view frame) {
  if (!frame.starts_with(hello_magic)) return {.refusal = Refusal{}};
  Step step;
  if (side_ == Side::Acceptor) step.reply = own_hello_;

  wire::Reader reader(frame.substr(hello_magic.size()));
  FeatureLevel level;
  reader(level);
  if (level > self_.release.highest) {
    step.refusal = {Refusal::Cause::Mismatch, remote_host_,
                    fmt::format("the node at {} speaks cluster format {}, and this one only {}: upgrade this node",
                                remote_host_, level.value(), self_.release.highest.value())};
    return step;
  }
  reader(peer_);
  // Release 0.1 ends its hello here, and ignores the rest of ours.
  peer_.identity.release = {.version = "0.1.0", .highest = level_1};
  if (!reader.rest().empty()) reader(peer_.identity.release, peer_.history);
  if (!reader.ok() || !peer_.identity.node) return {.refusal = Refusal{}};
  if (!can_be_dialled(peer_.identity.address)) peer_.identity.address.host = remote_host_;

  peer_hello_ = frame;
  if (side_ == Side::Dialler) step.reply = proof_by(side_);
  return step;
}

Handshake::Step Handshake::receive_proof(std::string_view frame) {
  const Side other_side = side_ == Side::Dialler ? Side::Acceptor : Side::Dialler;
  bool proven = crypto::same_secret(frame, proof_by(other_side));
  if (!proven && side_ == Side::Acceptor && !second_secret_.empty()) {
    secret_ = second_secret_;
    proven = crypto::same_secret(frame, proof_by(other_side));
  }
  Step step;
  if (side_ == Side::Acceptor) step.reply = proven ? proof_by(side_) : "";
  step.refusal = proven ? check_identity()
                        : mismatch("has a different cluster secret: give every node the same WARREN_CLUSTER_SECRET");
  complete_ = !step.refusal;
  return step;
}

// The proof covers both hellos, so that it cannot be replayed on another connection. It also covers its author's side,
// so that the other end cannot pass it off as its own.
std::string Handshake::proof_by(Side side) const {
  const auto hellos = side_ == Side::Dialler ? std::pair(own_hello_, peer_hello_) : std::pair(peer_hello_, own_hello_);
  return crypto::hmac_sha256(secret_, (side == Side::Dialler ? "dialler" : "acceptor") + wire::encode(hellos));
}

std::optional<Refusal> Handshake::check_identity() const {
  const Identity& peer = peer_.identity;
  if (peer.node == self_.node && peer.boot == self_.boot) return Refusal{Refusal::Cause::Self};
  if (peer.node == self_.node && history_.remembers(peer.boot)) {
    return mismatch("is running on the data directory that this one was copied from", Refusal::Cause::Original);
  }
  if (peer.node == self_.node)
    return mismatch("runs on a copy of this node's data directory: give it a new and empty one");
  if (peer.release.highest < level_) {
    return mismatch(fmt::format("runs Warren {}, which is too old for this cluster's feature level {}: upgrade it",
                                text::printable(peer.release.version), level_.value()));
  }
  if (peer.cluster && self_.cluster && peer.cluster != self_.cluster) {
    return mismatch(
        "belongs to another cluster: the node that is to change clusters needs a new and empty data directory, or "
        "'warren recover --rejoin' if it is the survivor of a recovery",
        Refusal::Cause::OtherCluster);
  }
  const bool is_older_copy = peer_.history.contradicts(self_.node, history_);
  if (is_older_copy || history_.contradicts(peer.node, peer_.history)) {
    return mismatch(
        "and this node have different pasts, so one of them runs on an older copy of its data directory, or "
        "missed a restore. Give whichever the majority refuses its latest directory, or a new and empty one",
        is_older_copy ? Refusal::Cause::LaterPast : Refusal::Cause::Mismatch);
  }
  return std::nullopt;
}

Refusal Handshake::mismatch(std::string_view problem, Refusal::Cause cause) const {
  const std::string name = text::printable(peer_.identity.name);
  return {cause, name, fmt::format("node {} {}", name, problem)};
}

}  // namespace warren::cluster
