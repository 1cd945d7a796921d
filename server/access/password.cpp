#include "server/access/password.hpp"

#include <fmt/core.h>

#include <array>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "base/wire.hpp"

namespace warren::server {
namespace {

// A stored hash is base64 of a prefix and a digest. RabbitMQ's prefix is a salt. Warren's is a little-endian 32-bit
// count of iterations and then the salt, so that the count can rise without breaking old hashes.
struct HashScheme {
  HashAlgorithm algorithm;
  std::string_view name;
  std::string_view short_name;
  std::size_t prefix_bytes;
  std::size_t digest_bytes;
  crypto::Digest digest;
};

constexpr std::size_t count_bytes = sizeof(std::uint32_t);
constexpr std::uint32_t max_iterations = 10'000'000;  // An imported hash must not tie the hashing thread up for long.

constexpr std::array<HashScheme, 4> hash_schemes = {{
    {HashAlgorithm::Pbkdf2, "warren_password_hashing_pbkdf2", "pbkdf2", count_bytes + 16, 32, crypto::Digest::Sha256},
    {HashAlgorithm::Sha256, "rabbit_password_hashing_sha256", "sha256", 4, 32, crypto::Digest::Sha256},
    {HashAlgorithm::Sha512, "rabbit_password_hashing_sha512", "sha512", 4, 64, crypto::Digest::Sha512},
    {HashAlgorithm::Md5, "rabbit_password_hashing_md5", "md5", 4, 16, crypto::Digest::Md5},
}};

const HashScheme& scheme_of(HashAlgorithm algorithm) { return hash_schemes.at(static_cast<std::size_t>(algorithm)); }

std::uint32_t iterations_in(std::string_view prefix) {
  return wire::decode<std::uint32_t>(prefix.substr(0, sizeof(std::uint32_t))).value_or(0);
}

std::string digest_of(std::string_view password, const HashScheme& scheme, const std::string& prefix) {
  if (scheme.algorithm != HashAlgorithm::Pbkdf2) return crypto::digest(scheme.digest, prefix + std::string(password));
  return crypto::pbkdf2_sha256(password, prefix.substr(count_bytes), iterations_in(prefix));
}

struct ParsedHash {
  const HashScheme* scheme = nullptr;
  std::string prefix;
  std::string digest;
};

Result<ParsedHash> parse_hash(const Password& stored) {
  const auto algorithm = parse_hash_algorithm(stored.algorithm);
  WARREN_TRY(algorithm);
  const HashScheme& scheme = scheme_of(*algorithm);
  const auto bytes = text::from_base64(stored.hash);
  const std::size_t size = scheme.prefix_bytes + scheme.digest_bytes;
  if (!bytes || bytes->size() != size) {
    return Error{ErrorCode::Invalid, fmt::format("A password_hash for {} is base64 of {} bytes.", scheme.name, size)};
  }
  if (*algorithm == HashAlgorithm::Pbkdf2 && (iterations_in(*bytes) == 0 || iterations_in(*bytes) > max_iterations)) {
    return Error{ErrorCode::Invalid, fmt::format("A password_hash has 1 to {} iterations.", max_iterations)};
  }
  return ParsedHash{&scheme, bytes->substr(0, scheme.prefix_bytes), bytes->substr(scheme.prefix_bytes)};
}

}  // namespace

std::string_view name_of(HashAlgorithm algorithm) { return scheme_of(algorithm).name; }

Result<HashAlgorithm> parse_hash_algorithm(std::string_view name) {
  for (const HashScheme& scheme : hash_schemes) {
    if (name == scheme.name || name == scheme.short_name) return scheme.algorithm;
  }
  return Error{ErrorCode::Invalid,
               fmt::format("'{}' is no password hashing algorithm: use pbkdf2, sha256, sha512 or md5.", name)};
}

Password hash_password(std::string_view password, const HashSettings& settings, const RandomBytes& random) {
  const HashScheme& scheme = scheme_of(settings.algorithm);
  std::string prefix = settings.algorithm == HashAlgorithm::Pbkdf2 ? wire::encode(settings.iterations) : "";
  prefix += random(scheme.prefix_bytes - prefix.size());
  return {.hash = text::to_base64(prefix + digest_of(password, scheme, prefix)), .algorithm = std::string(scheme.name)};
}

bool password_matches(std::string_view password, const Password& stored) {
  const auto parsed = parse_hash(stored);
  return parsed && crypto::same_secret(digest_of(password, *parsed->scheme, parsed->prefix), parsed->digest);
}

Result<> check_password_hash(const Password& stored) {
  WARREN_TRY(parse_hash_algorithm(stored.algorithm));
  if (!stored.hash.empty()) WARREN_TRY(parse_hash(stored));
  return {};
}

}  // namespace warren::server
