#include "base/encodings.hpp"

#include <doctest/doctest.h>

namespace warren::text {
namespace {

TEST_CASE("base64 goes both ways, and refuses what is not base64") {
  for (const std::string data : {"", "f", "fo", "foo", "\xfb\xff\xfe!"}) CHECK(from_base64(to_base64(data)) == data);
  CHECK(to_base64("fo") == "Zm8=");
  CHECK(to_base64_url("\xfb\xff") == "-_8");
  CHECK(from_base64("Zm9v\r\nYg") == "foob");
  for (const char* bad : {"Z", "Zm=v", "Zm9*", "Z==="}) CHECK_FALSE(from_base64(bad));
}

}  // namespace
}  // namespace warren::text
