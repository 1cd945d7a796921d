#include "base/pattern.hpp"

#include <doctest/doctest.h>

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

TEST_CASE("an invalid pattern is refused with the place of the mistake") {
  CHECK(Pattern::compile("(ab").error().message ==
        "'(ab' is not a valid regular expression: missing closing parenthesis at position 3");
}

TEST_CASE("a match that would take for ever counts as none") {
  CHECK_FALSE(Pattern::compile("^(a+)+$|!")->matches(std::string(200, 'a') + "!"));
}

}  // namespace
}  // namespace warren
