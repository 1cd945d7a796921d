#include "web/sessions.hpp"

#include <doctest/doctest.h>

namespace warren::web {
namespace {

struct LoggedIn {
  LoggedIn() { catalog.users["ann"] = ann; }
  bool accepts(const Sessions& node, const std::string& cookie, Milliseconds later = 0s) const {
    return node.user_of(cookie, catalog, now + later) != nullptr;
  }

  server::User ann{.name = "ann", .password = {.hash = "first"}};
  server::Catalog catalog;
  WallTime now{1000h};
  Sessions sessions{"secret"};
  std::string token = sessions.issue(ann, now);
};

TEST_CASE_FIXTURE(LoggedIn, "a session is good on every node with the secret until it expires") {
  CHECK(accepts(Sessions("secret"), token, Sessions::lifetime - 1s));
  CHECK_FALSE(accepts(Sessions("secret"), token, Sessions::lifetime));
  CHECK_FALSE(accepts(Sessions("another"), token));
}

TEST_CASE_FIXTURE(LoggedIn, "no byte of a token can be changed") {
  for (std::size_t i = 0; i < token.size(); ++i) {
    std::string forged = token;
    forged[i] ^= 1;
    CHECK_FALSE(accepts(sessions, forged));
  }
  CHECK_FALSE(accepts(sessions, "0" + token));
}

TEST_CASE_FIXTURE(LoggedIn, "a session ends with a logout, a new password or the user") {
  SUBCASE("logout") { sessions.revoke(token, now); }
  SUBCASE("new password") { catalog.users["ann"].password.hash = "second"; }
  SUBCASE("deleted") { catalog.users.clear(); }
  CHECK_FALSE(accepts(sessions, token));
}

}  // namespace
}  // namespace warren::web
