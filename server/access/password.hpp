// Stored passwords: Warren's own slow hash, and the three that RabbitMQ exports.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "server/catalog/records.hpp"

namespace warren::server {

enum class HashAlgorithm : std::uint8_t { Pbkdf2, Sha256, Sha512, Md5 };

// As `hashing_algorithm` has it in the API, such as "rabbit_password_hashing_sha256".
std::string_view name_of(HashAlgorithm algorithm);

// Takes that name, or only its last part: "pbkdf2", "sha256", "sha512" or "md5".
Result<HashAlgorithm> parse_hash_algorithm(std::string_view name);

struct HashSettings {
  HashAlgorithm algorithm = HashAlgorithm::Pbkdf2;
  std::uint32_t iterations = 600'000;  // What OWASP advises for PBKDF2 with SHA-256.
};

// Gives so many secret bytes, on any thread. Outside tests it is crypto::random_bytes.
using RandomBytes = std::function<std::string(std::size_t)>;

// These two are slow on purpose: keep them off the event loops.
Password hash_password(std::string_view password, const HashSettings& settings, const RandomBytes& random);
bool password_matches(std::string_view password, const Password& stored);

// Refuses a hash that no password could ever match, unless it is empty.
Result<> check_password_hash(const Password& stored);

}  // namespace warren::server
