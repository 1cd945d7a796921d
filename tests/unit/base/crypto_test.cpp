#include "base/crypto.hpp"
#include "base/encodings.hpp"

#include <doctest/doctest.h>

namespace warren::crypto {
namespace {

using text::to_hex;

TEST_CASE("digests match the published test vectors") {
  CHECK(to_hex(digest(Digest::Md5, "")) == "d41d8cd98f00b204e9800998ecf8427e");
  CHECK(to_hex(digest(Digest::Sha256, "abc")).starts_with("ba7816bf8f01cfea414140de5dae2223"));
  CHECK(to_hex(digest(Digest::Sha512, "abc")).starts_with("ddaf35a193617abacc417349ae204131"));
  CHECK(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")).starts_with("5bdcc146bf60754e6a042426089575c7"));
  CHECK(to_hex(pbkdf2_sha256("passwd", "salt", 1)).starts_with("55ac046e56e3089fec1691c22544b605"));
}

TEST_CASE("secrets are the same only when every byte is") {
  CHECK(same_secret("carrot", "carrot"));
  CHECK_FALSE(same_secret("carrot", "carrots"));
}

}  // namespace
}  // namespace warren::crypto
