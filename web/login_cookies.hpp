// The console's logins. A cookie is signed, not stored, so every node that shares the secret accepts it, with or
// without a majority. The signature covers the password's hash: changing the password ends the user's sessions.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.hpp"
#include "server/catalog/catalog.hpp"
#include "web/http/message.hpp"

namespace warren::web {

class LoginCookies {
 public:
  static constexpr std::chrono::seconds lifetime = 12h;

  explicit LoginCookies(std::string_view secret);

  std::string issue(const server::User& user, WallTime now) const;

  // Null unless the token is genuine and still good.
  const server::User* user_of(std::string_view token, const server::Catalog& catalog, WallTime now) const;

  // Give it genuine tokens only. It is remembered until it would have expired, or until this process ends.
  void revoke(std::string_view token, WallTime now);

  static std::string token_in(const HttpRequest& request);

  // The value of a Set-Cookie header. An empty token removes the cookie.
  static std::string cookie(std::string_view token, const HttpRequest& request);

 private:
  std::string sign(const server::User& user, WallTime expiry) const;

  std::string key_;
  std::set<std::pair<WallTime, std::string>> revoked_;
};

}  // namespace warren::web
