#include "cli/bench/bench_url.hpp"

#include <string>

#include "cli/server_url.hpp"
#include "cli/values.hpp"
#include "web/url.hpp"

namespace warren::cli {
namespace {

// An empty part leaves the field as it is.
Result<> decode_url_part(std::string_view encoded, auto& field) {
  auto decoded = web::percent_decode(encoded);
  if (!decoded || encoded.find('/') != std::string_view::npos) {
    return Error{ErrorCode::Invalid, "write / as %2F and % as %25 in a user, a password or a vhost"};
  }
  if (!decoded->empty()) field = *std::move(decoded);
  return {};
}

}  // namespace

Result<server::amqp::Client::Options> parse_bench_url(std::string_view url) {
  const auto parts = split_server_url(url, {"amqp://"});
  if (!parts) return Error{ErrorCode::Invalid, "it must begin with amqp://"};
  server::amqp::Uri uri{.heartbeat = 0s};

  const std::string_view login = parts->login.value_or("");
  const std::size_t colon = login.find(':');
  WARREN_TRY(decode_url_part(login.substr(0, colon), uri.user));
  if (colon != std::string_view::npos) WARREN_TRY(decode_url_part(login.substr(colon + 1), uri.password));
  if (!parts->path.empty()) WARREN_TRY(decode_url_part(parts->path.substr(1), uri.vhost));
  auto address = parse_address(parts->address, {"127.0.0.1", 5672});
  WARREN_TRY(address);
  uri.address = *std::move(address);
  return server::amqp::Client::Options{std::move(uri), "warren bench"};
}

}  // namespace warren::cli
