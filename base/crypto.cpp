#include "base/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "base/check.hpp"

namespace warren::crypto {
namespace {

// OpenSSL takes a null key to mean "reuse the previous key", and an empty view's data() may be null.
const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data());
}
unsigned char* octets_to_fill(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
int length_of(std::string_view text) { return static_cast<int>(text.size()); }

const EVP_MD* algorithm_for(Digest kind) {
  if (kind == Digest::Md5) return EVP_md5();
  return kind == Digest::Sha256 ? EVP_sha256() : EVP_sha512();
}

}  // namespace

std::string digest(Digest kind, std::string_view data) {
  const EVP_MD* algorithm = algorithm_for(kind);
  std::string out(EVP_MD_get_size(algorithm), '\0');
  const int done = EVP_Digest(octets(data), data.size(), octets_to_fill(out), nullptr, algorithm, nullptr);
  WARREN_CHECK(done == 1, "OpenSSL has the digest");
  return out;
}

std::string hmac_sha256(std::string_view key, std::string_view data) {
  std::string out(SHA256_DIGEST_LENGTH, '\0');
  const auto* done =
      HMAC(EVP_sha256(), octets(key), length_of(key), octets(data), data.size(), octets_to_fill(out), nullptr);
  WARREN_CHECK(done, "OpenSSL has HMAC-SHA-256");
  return out;
}

std::string pbkdf2_sha256(std::string_view password, std::string_view salt, std::uint32_t iterations) {
  std::string out(SHA256_DIGEST_LENGTH, '\0');
  const int done = PKCS5_PBKDF2_HMAC(password.data(), length_of(password), octets(salt), length_of(salt),
                                     static_cast<int>(iterations), EVP_sha256(), length_of(out), octets_to_fill(out));
  WARREN_CHECK(done == 1, "the number of iterations is a positive int");
  return out;
}

std::string random_bytes(std::size_t count) {
  std::string out(count, '\0');
  WARREN_CHECK(RAND_bytes(octets_to_fill(out), length_of(out)) == 1, "the system has a source of randomness");
  return out;
}

bool same_secret(std::string_view a, std::string_view b) {
  // Comparing digests hides the length too.
  return CRYPTO_memcmp(digest(Digest::Sha256, a).data(), digest(Digest::Sha256, b).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace warren::crypto
