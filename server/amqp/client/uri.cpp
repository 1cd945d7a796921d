#include "server/amqp/client/uri.hpp"

#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <charconv>

#include "base/text.hpp"
#include "server/message/octets.hpp"

namespace warren::server::amqp {
namespace {

constexpr std::uint16_t amqp_port = 5672;
constexpr std::uint16_t amqps_port = 5671;

Error bad_uri(std::string reason) { return {ErrorCode::Invalid, std::move(reason)}; }

template <class Number, class Span>
Result<> read_span(const std::string& key, std::string_view value, Span& span) {
  Number number = 0;
  const auto [end, failure] = std::from_chars(value.begin(), value.end(), number);
  if (failure != std::errc() || end != value.end()) return bad_uri(fmt::format("its {} is not a usable number", key));
  span = Span(number);
  return {};
}

// These are the keys of RabbitMQ's own client, which likewise ignores any other.
Result<> read_option(const std::string& key, const std::string& value, Uri& uri) {
  if (key == "heartbeat") return read_span<std::uint16_t>(key, value, uri.heartbeat);
  if (key == "connection_timeout") return read_span<std::uint32_t>(key, value, uri.connection_timeout);
  if (key == "auth_mechanism" && text::lower_case(value) == "external") uri.logs_in_by_certificate = true;
  if (!uri.tls) return {};

  if (key == "cacertfile") uri.tls->authority_file = value;
  if (key == "certfile") uri.tls->certificate_file = value;
  if (key == "keyfile") uri.tls->key_file = value;
  if (key == "server_name_indication" && value != "disable") uri.tls->server_name = value;
  if (key != "verify") return {};
  uri.tls->verifies_server = value != "verify_none";
  if (value == "verify_none" || value == "verify_peer") return {};
  return bad_uri("its verify must be verify_peer or verify_none");
}

}  // namespace

Result<Uri> Uri::parse(std::string_view text) {
  text = text::trim(text);
  const std::string scheme = text::lower_case(text.substr(0, text.find("://")));
  if ((scheme != "amqp" && scheme != "amqps") || scheme.size() == text.size()) {
    return bad_uri("it must begin with amqp:// or amqps://");
  }
  // An @ after the host shows that a password has a / ? or # in it, and that part of it was taken for the host.
  const auto url = boost::urls::parse_uri(text);
  if (!url || url->encoded_resource().contains('@')) {
    return bad_uri(
        "it must have the form amqp://USER:PASSWORD@HOST:PORT/VHOST, with signs such as / @ # and % written as %2F, "
        "%40, %23 and %25 within each part");
  }

  Uri uri{.address = {url->host_address(), scheme == "amqps" ? amqps_port : amqp_port}, .user = url->user()};
  if (scheme == "amqps") uri.tls.emplace();
  if (url->has_password()) uri.password = url->password();
  if (url->has_port()) {
    uri.address.port = url->port_number();
    if (uri.address.port == 0) return bad_uri("its port must be from 1 to 65535");
    if (uri.is_local()) uri.address.host = "localhost";
  }
  const std::string_view path = url->encoded_path();
  if (path.find('/', 1) != std::string_view::npos) return bad_uri("a / in the name of its vhost is written %2F");
  if (!path.empty()) uri.vhost = url->path().substr(1);
  if (uri.vhost && uri.vhost->size() > short_string_max_bytes) return bad_uri("the name of its vhost is too long");
  for (const auto& option : url->params()) WARREN_TRY(read_option(option.key, option.value, uri));
  uri.shown = fmt::format("{}://{}{}", scheme, std::string_view(url->encoded_host_and_port()), path);
  return uri;
}

}  // namespace warren::server::amqp
