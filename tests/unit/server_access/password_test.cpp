#include "server/access/password.hpp"

#include <doctest/doctest.h>

#include "base/encodings.hpp"

namespace warren::server {
namespace {

// The expected hashes were made with Python's hashlib.
TEST_CASE("RabbitMQ's hashes admit their password and no other") {
  const std::vector<Password> exported = {
      {"kI3GCuAHYxH1SXzvrZupAy7WBD4kBoGZBfnbpvHBzPIKSZ70", "rabbit_password_hashing_sha256"},
      {"kI3GCobgFceBouxdDNstQg1c973uUvEIR7J2tH6owTrmwHLpIPDKuX0CMgUFTk4pS5MBzEKPgInpWV6WttnTcciJ40E=",
       "rabbit_password_hashing_sha512"},
      {"kI3GCpCZpVto88OEHyIPOtW2ano=", "rabbit_password_hashing_md5"},
  };
  for (const Password& stored : exported) {
    CHECK(password_matches("größe", stored));
    CHECK_FALSE(password_matches("grösse", stored));
    const HashSettings settings{*parse_hash_algorithm(stored.algorithm)};
    CHECK(hash_password("größe", settings, [](std::size_t) { return "\x90\x8d\xc6\x0a"; }) == stored);
  }
}

TEST_CASE("Warren's own hash carries its salt and its number of iterations") {
  const Password stored = hash_password("größe", {.iterations = 10}, [](std::size_t n) { return std::string(n, 's'); });
  CHECK(stored == Password{"CgAAAHNzc3Nzc3Nzc3Nzc3Nzc3MmzBgCVIuzNyYuK+HRre0cCXL+eRIt9vDZrKvYDomHkg==",
                           "warren_password_hashing_pbkdf2"});
  CHECK(password_matches("größe", stored));
  CHECK_FALSE(password_matches("", stored));
}

TEST_CASE("an empty hash is allowed and admits nobody") {
  const Password none{"", "rabbit_password_hashing_sha256"};
  CHECK(check_password_hash(none));
  CHECK_FALSE(password_matches("", none));
}

TEST_CASE("a hash that is malformed, or would take hours to check, is refused") {
  CHECK_FALSE(check_password_hash({"not base64!", "sha256"}));
  CHECK_FALSE(check_password_hash({"c2hvcnQ=", "sha256"}));
  CHECK_FALSE(check_password_hash({"", "bcrypt"}));
  CHECK_FALSE(check_password_hash({text::to_base64(std::string(52, '\xff')), "pbkdf2"}));
}

}  // namespace
}  // namespace warren::server
