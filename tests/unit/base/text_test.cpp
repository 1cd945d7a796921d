#include "base/text.hpp"

#include <doctest/doctest.h>

#include "base/random.hpp"
#include "base/sizes.hpp"
#include "base/spelling.hpp"
#include "base/text_file.hpp"

namespace warren {
namespace {

using namespace std::string_view_literals;

TEST_CASE("overlong, surrogate and cut sequences are not UTF-8") {
  CHECK(text::is_utf8("añ€😀"));
  for (const auto bad : {"\xc0\xaf"sv, "\xe0\x9f\xbf"sv, "\xed\xa0\x80"sv, "\xf4\x90\x80\x80"sv, "\xe2\x82"sv}) {
    CHECK_FALSE(text::is_utf8(bad));
  }
  CHECK(text::repair_utf8("a\xffz") == "a\xef\xbf\xbdz");
}

TEST_CASE("any bytes can be repaired, and printed on one line") {
  CHECK(text::printable("é\n\x1b[2J\xff\xc2\x9b") == R"(é\n\x1b[2J\xff\xc2\x9b)");
  Random random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random.below(12), '\0');
    for (char& c : bytes) c = static_cast<char>(random.next());
    CHECK(text::is_utf8(text::repair_utf8(bytes)));
    CHECK(text::is_utf8(text::printable(bytes)));
    CHECK(text::printable(bytes).find('\n') == std::string::npos);
  }
}

TEST_CASE("a file reads the same however it was saved") {
  for (const auto saved : {"k\n😀"sv, "\xef\xbb\xbfk\r\n😀"sv, "k\r😀"sv, "\xff\xfek\0\r\0\n\0\x3d\xd8\0\xde"sv,
                           "\xfe\xff\0k\0\n\xd8\x3d\xde\0"sv, "k\0\n\0\x3d\xd8\0\xde"sv}) {
    CHECK(*text::decode_file(saved) == "k\n😀");
  }
  CHECK(text::decode_file("one\r\ncaf\xe9").error().message == "line 2 is not valid text: save the file as UTF-8");
  CHECK(*text::decode_file("\0#\x4e\0"sv) == "#一");
  CHECK(text::decode_file("")->empty());
  for (const auto damaged : {"a\0\n\0\x3d\xd8k\0"sv, "a\0\n\0k"sv}) {
    CHECK(text::decode_file(damaged).error().message.starts_with("line 2 "));
  }
}

TEST_CASE("a misspelt word finds its nearest, and a strange one nothing") {
  CHECK(text::nearest("data-dri", {"name", "data-dir", "peers"}) == "data-dir");
  CHECK(text::nearest("AMPQ", {"http", "amqp"}) == "amqp");
  CHECK_FALSE(text::nearest("colour", {"name", "peers"}));
}

TEST_CASE("sizes are read and written as people do") {
  CHECK(*text::parse_size("1048576") == 1 << 20);
  CHECK(*text::parse_size(" 1.5 gib") == 3U << 29);
  CHECK(*text::parse_size("50MB") == 50'000'000);
  for (const auto bad : {""sv, "MiB"sv, "-1"sv, "3 apples"sv, "nan"sv, "99999999TB"sv})
    CHECK_FALSE(text::parse_size(bad));
  CHECK(text::human_size(512) == "512 B");
  CHECK(text::human_size(3 << 19) == "1.5 MiB");
  CHECK(text::human_size((1 << 20) - 1) == "1 MiB");
}

}  // namespace
}  // namespace warren
