#include "base/pattern.hpp"

#include <doctest/doctest.h>

#include <array>

#include "base/random.hpp"

namespace warren {
namespace {

TEST_CASE("patterns are unanchored and may look ahead") {
  const Pattern not_built_in = *Pattern::compile(R"(^(?!amq\.))");
  CHECK(not_built_in.matches("orders"));
  CHECK_FALSE(not_built_in.matches("amq.topic"));
  CHECK(Pattern::compile("DER", Pattern::Case::Ignored)->matches("orders"));
  CHECK_FALSE(Pattern().matches(""));
}

TEST_CASE("what RabbitMQ's patterns take literally is literal") {
  const Pattern word = *Pattern::compile(R"(^[\w-.]+$)");
  CHECK(word.matches("a-b.c"));
  CHECK_FALSE(word.matches("a,b"));
  CHECK(Pattern::compile(R"(^[][:digit:]-z]\d-[a-c]\y\Q\y\E$)")->matches(R"(-1-by\y)"));
  CHECK(Pattern::compile(R"(^[\B]\8$)")->matches("B8"));
  CHECK(Pattern::compile(R"(^[\A-\Z][\z\k]$)")->matches("Qz"));
  CHECK_FALSE(Pattern::compile(R"([a-\d])"));
}

TEST_CASE("a pattern's prefix is what it plainly begins with") {
  CHECK(Pattern::compile(R"(^orders\.eu$)")->prefix() == "orders.eu");
  CHECK(Pattern::compile("^orders?")->prefix() == "order");
  CHECK(Pattern::compile("^orders|payments")->prefix().empty());
  CHECK(Pattern::compile("^orders", Pattern::Case::Ignored)->matches("ORDERS"));
}

TEST_CASE("passing over a subject by the prefix never changes the answer") {
  constexpr std::array parts{"a", "b", "A",    "\\.",  "\\-", "-",   ".",    "*",      "?",   "+", "{0}",
                             "|", "$", "(?i)", "(?#)", "\\E", "(a)", "[ab]", "\\Q\\E", "\\b", " ", "(?x)"};
  Random random(1);
  int matches = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = "^";
    for (int part = 0; part < 4; ++part) text += parts[random.next() % parts.size()];
    const auto pattern = Pattern::compile(text);
    const auto without_prefix = Pattern::compile("(?#)" + text);
    if (!pattern || !without_prefix) continue;
    for (const char* subject : {"", "a", "b", "A", "ab", "aa", "ba", "a.", "a-b", ".a", "abab", "a b"}) {
      CAPTURE(text);
      REQUIRE(pattern->matches(subject) == without_prefix->matches(subject));
      if (pattern->matches(subject) && !pattern->prefix().empty()) ++matches;
    }
  }
  CHECK(matches > 100);
}

TEST_CASE("an invalid pattern is refused with the place of the mistake") {
  CHECK(Pattern::compile("(ab").error().message ==
        "'(ab' is not a valid regular expression: missing closing parenthesis at position 3");
}

TEST_CASE("a match that would take for ever counts as none") {
  CHECK_FALSE(Pattern::compile("^(a+)+$|!")->matches(std::string(200, 'a') + "!"));
}

}  // namespace
}  // namespace warren
