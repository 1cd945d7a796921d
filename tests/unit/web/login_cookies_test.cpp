#include "web/login_cookies.hpp"

#include <doctest/doctest.h>

namespace warren::web {
namespace {

struct LoggedIn {
  LoggedIn() { catalog.users.put("ann", ann); }
  bool accepts(const LoginCookies& node, const std::string& cookie, Milliseconds later = 0s) const {
    return node.user_of(cookie, catalog, now + later) != nullptr;
  }

  server::User ann{.name = "ann", .password = {.hash = "first"}};
  server::Catalog catalog;
  WallTime now{1000h};
  LoginCookies cookies{"secret"};
  std::string token = cookies.issue(ann, now);
};

TEST_CASE_FIXTURE(LoggedIn, "a session is good on every node with the secret until it expires") {
  CHECK(accepts(LoginCookies("secret"), token, LoginCookies::lifetime - 1s));
  CHECK_FALSE(accepts(LoginCookies("secret"), token, LoginCookies::lifetime));
  CHECK_FALSE(accepts(LoginCookies("another"), token));
}

TEST_CASE_FIXTURE(LoggedIn, "no byte of a token can be changed") {
  for (std::size_t i = 0; i < token.size(); ++i) {
    std::string forged = token;
    forged[i] ^= 1;
    CHECK_FALSE(accepts(cookies, forged));
  }
  CHECK_FALSE(accepts(cookies, "0" + token));
}

TEST_CASE_FIXTURE(LoggedIn, "a session ends with a logout, a new password or the user") {
  SUBCASE("logout") { cookies.revoke(token, now); }
  SUBCASE("new password") { catalog.users.edit("ann").password.hash = "second"; }
  SUBCASE("deleted") { catalog.users.erase("ann"); }
  CHECK_FALSE(accepts(cookies, token));
}

}  // namespace
}  // namespace warren::web
