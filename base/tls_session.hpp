// What a TLS handshake settled, in the words of RabbitMQ's management API.
#pragma once

#include <string>

namespace warren {

struct TlsSession {
  std::string protocol;  // Such as "tlsv1.3". Empty until the handshake has ended.
  std::string cipher;    // Such as "aes_256_gcm".
  std::string hash;
  std::string peer_subject;  // These three are empty if the other end showed no certificate.
  std::string peer_issuer;
  std::string peer_validity;

  void fields(auto& visit) { visit(protocol, cipher, hash, peer_subject, peer_issuer, peer_validity); }
};

}  // namespace warren
