// The certificates of one port, and the TLS transports made from them. Any thread may call it.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "base/time.hpp"

struct ssl_ctx_st;

namespace warren {

class Transport;

enum class ClientCertificates : std::uint8_t { Ignored, Optional, Required };

// The files are PEM.
struct TlsSettings {
  std::string certificate_file;  // With its chain. A client may go without.
  std::string key_file;
  std::string authority_file;  // Whom to trust. Without it, whom the system trusts.
  ClientCertificates client_certificates = ClientCertificates::Ignored;

  // For a client.
  std::string server_name;  // Stands in for the name of the host that it dials.
  bool verifies_server = true;
};

class TlsContext {
 public:
  static Result<std::shared_ptr<TlsContext>> load(TlsSettings settings);

  // Reads the files again, for the connections made from now on. Certificates that have expired, or are not valid yet,
  // are refused. After a failure the old ones stay in use.
  Result<> reload();

  // When the certificates in use stop working: the earliest end in the certificate's file, or the latest among the
  // authorities if that comes sooner. Nothing if neither file was given.
  std::optional<WallTime> expiry() const;

  // A sentence for the operator, from 30 days before the expiry.
  std::optional<std::string> expiry_warning(WallTime now) const;

  // These take over a connected, non-blocking socket. A client checks that the certificate names `host`.
  // With `plain_too`, a server speaks TLS only if the first bytes from its client do.
  std::unique_ptr<Transport> as_server(int descriptor, bool plain_too) const;
  std::unique_ptr<Transport> as_client(int descriptor, const std::string& host) const;

 private:
  std::shared_ptr<ssl_ctx_st> current() const;

  TlsSettings settings_;
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
  std::optional<WallTime> expiry_;
};

}  // namespace warren
