#include "base/crypto.hpp"

#include <doctest/doctest.h>

namespace warren::crypto {
namespace {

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

TEST_CASE("base64 goes both ways, and refuses what is not base64") {
  for (const std::string data : {"", "f", "fo", "foo", "\xfb\xff\xfe!"}) CHECK(from_base64(to_base64(data)) == data);
  CHECK(to_base64("fo") == "Zm8=");
  CHECK(to_base64_url("\xfb\xff") == "-_8");
  CHECK(from_base64("Zm9v\r\nYg") == "foob");
  for (const char* bad : {"Z", "Zm=v", "Zm9*", "Z==="}) CHECK_FALSE(from_base64(bad));
}

}  // namespace
}  // namespace warren::crypto
