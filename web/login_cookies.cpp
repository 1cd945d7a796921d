#include "web/login_cookies.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/crypto.hpp"
#include "base/encodings.hpp"
#include "base/text.hpp"

namespace warren::web {
namespace {

constexpr std::string_view cookie_prefix = "warren_session=";
constexpr std::size_t max_revoked = 100'000;

// A token is EXPIRY.USER.SIGNATURE.
WallTime expiry_of(std::string_view token) {
  Milliseconds::rep count = 0;
  std::from_chars(token.data(), token.data() + token.size(), count);
  return WallTime(Milliseconds(count));
}

}  // namespace

LoginCookies::LoginCookies(std::string_view secret) : key_(crypto::hmac_sha256(secret, "console sessions")) {}

std::string LoginCookies::issue(const server::User& user, WallTime now) const { return sign(user, now + lifetime); }

std::string LoginCookies::sign(const server::User& user, WallTime expiry) const {
  const std::string claim = fmt::format("{}.{}.", expiry.time_since_epoch().count(), text::to_base64(user.name));
  return claim + text::to_base64_url(crypto::hmac_sha256(key_, claim + user.password.hash));
}

const server::User* LoginCookies::user_of(std::string_view token, const server::Catalog& catalog, WallTime now) const {
  const auto parts = text::split(token, '.');
  const auto name = parts.size() == 3 ? text::from_base64(parts[1]) : std::nullopt;
  const server::User* user = name ? catalog.user(*name) : nullptr;
  const WallTime expiry = expiry_of(token);
  if (!user || user->password.hash.empty() || expiry <= now) return nullptr;
  if (!crypto::same_secret(token, sign(*user, expiry))) return nullptr;
  return revoked_.contains({expiry, std::string(token)}) ? nullptr : user;
}

void LoginCookies::revoke(std::string_view token, WallTime now) {
  revoked_.emplace(expiry_of(token), token);
  while (!revoked_.empty() && (revoked_.begin()->first <= now || revoked_.size() > max_revoked)) {
    revoked_.erase(revoked_.begin());
  }
}

std::string LoginCookies::token_in(const HttpRequest& request) {
  for (const std::string& cookie : text::split_words(request.header("cookie"), ';')) {
    if (cookie.starts_with(cookie_prefix)) return cookie.substr(cookie_prefix.size());
  }
  return {};
}

std::string LoginCookies::cookie(std::string_view token, const HttpRequest& request) {
  const bool secure = request.peer.tls || request.header("x-forwarded-proto") == "https";
  return fmt::format("{}{}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_prefix, token,
                     token.empty() ? 0 : lifetime.count(), secure ? "; Secure" : "");
}

}  // namespace warren::web
