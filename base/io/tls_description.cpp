#include "base/io/tls_description.hpp"

#include <fmt/chrono.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <ctime>
#include <memory>
#include <new>

#include "base/text.hpp"

namespace warren {
namespace {

std::string algorithm_name(int id) {
  const char* known = id == NID_undef ? nullptr : OBJ_nid2ln(id);
  std::string name = text::lower_case(known ? known : "");
  std::ranges::replace(name, '-', '_');
  return name;
}

// As in RFC 2253, but with letters outside ASCII left as they are.
std::string distinguished_name(const X509_NAME* name) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new(BIO_s_mem()), BIO_free);
  if (!out) throw std::bad_alloc();
  X509_NAME_print_ex(out.get(), name, 0, XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  std::string written(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), written.data(), static_cast<int>(written.size()));
  return written;
}

std::string iso_time(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return fmt::format("{:%FT%T}Z", parts);
}

}  // namespace

TlsSession describe_tls(const SSL* session) {
  TlsSession described{.protocol = text::lower_case(SSL_get_version(session))};
  if (const SSL_CIPHER* cipher = SSL_get_current_cipher(session)) {
    described.cipher = algorithm_name(SSL_CIPHER_get_cipher_nid(cipher));
    if (const EVP_MD* hash = SSL_CIPHER_get_handshake_digest(cipher)) {
      described.hash = algorithm_name(EVP_MD_get_type(hash));
    }
  }
  if (const X509* peer = SSL_get0_peer_certificate(session)) {
    described.peer_subject = distinguished_name(X509_get_subject_name(peer));
    described.peer_issuer = distinguished_name(X509_get_issuer_name(peer));
    described.peer_validity = iso_time(X509_get0_notBefore(peer)) + " - " + iso_time(X509_get0_notAfter(peer));
  }
  return described;
}

}  // namespace warren
