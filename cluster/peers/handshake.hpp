// The first four frames of a connection, by which each end proves that it knows the cluster secret. No I/O.
//
//   dialler: hello    acceptor: hello    dialler: proof    acceptor: proof, or an empty frame to refuse
//
// The acceptor proves itself last, so that a stranger who dials learns nothing to guess the secret against. While the
// secret is being changed it knows two, and answers with the one that the dialler has proved.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/random.hpp"
#include "cluster/peers/boot_history.hpp"
#include "cluster/peers/identity.hpp"

namespace warren::cluster {

// Marks a data connection, which carries queue traffic or Raft's messages, as opposed to a control connection.
struct DataPurpose {
  static constexpr std::uint32_t consensus = UINT32_MAX;  // The value of `loop` for the consensus thread's connection.

  std::uint32_t loop = 0;    // The dialler's event loop.
  std::uint64_t serial = 0;  // Rises with each connection from that loop.

  void fields(auto& visit) { visit(loop, serial); }
};

struct Hello {
  Identity identity;
  std::optional<DataPurpose> data;
  std::string nonce;
  BootHistory history;  // Not in fields(): the handshake encodes it after the release.

  void fields(auto& visit) { visit(identity, data, nonce); }
};

// What a node introduces itself with. Each thread has its own.
struct Credentials {
  Identity identity;
  std::string secret;
  Random random;
  FeatureLevel level = level_1;  // Of its cluster. A peer that cannot work at this level is refused.
  std::string second_secret;     // Unless empty, a node that dials may prove this one instead.
  BootHistory history;
};

struct Refusal {
  enum class Cause {
    Stranger,  // The other end is no Warren node.
    Self,
    Mismatch,      // It is a node that does not belong here. The text is a whole sentence.
    Original,      // As Mismatch, and this node's data directory is a copy of the other end's.
    OtherCluster,  // As Mismatch: the other end belongs to another cluster.
    LaterPast,     // As Mismatch: the other end knows of a start of this node that this node does not.
    Tls,           // The text says what is wrong, but does not name the other end.
    HungUp,        // It closed the connection without sending a byte.
  };

  Cause cause = Cause::Stranger;
  std::string name;  // The name that the other end gave, or else its host.
  std::string text;
};

class Handshake {
 public:
  enum class Side { Dialler, Acceptor };

  struct Step {
    std::optional<std::string> reply;  // To be sent even with a refusal, so that both ends learn the cause.
    std::optional<Refusal> refusal;
  };

  Handshake(Side side, Credentials& credentials, const StreamInfo& stream, std::optional<DataPurpose> data);

  const std::string& own_hello() const { return own_hello_; }
  Step receive(std::string_view frame);

  bool complete() const { return complete_; }
  const Hello& peer() const { return peer_; }

 private:
  Step receive_hello(std::string_view frame);
  Step receive_proof(std::string_view frame);
  std::string proof_by(Side side) const;
  std::optional<Refusal> check_identity() const;
  Refusal mismatch(std::string_view problem, Refusal::Cause cause = Refusal::Cause::Mismatch) const;

  Side side_;
  Identity self_;
  FeatureLevel level_;
  BootHistory history_;
  std::string secret_;
  std::string second_secret_;
  std::string remote_host_;
  std::string own_hello_;
  std::string peer_hello_;
  Hello peer_;
  bool complete_ = false;
};

}  // namespace warren::cluster
