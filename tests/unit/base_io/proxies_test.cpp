// Whom a proxy is believed to speak for.
#include <doctest/doctest.h>

#include "base/io/proxy_header.hpp"
#include "base/io/trusted_proxies.hpp"

namespace warren {
namespace {

using namespace std::string_literals;

// Reads as a listener does, and checks that it takes none of the client's bytes.
std::string client_named_by(const std::string& header) {
  const std::string sent = header + "AMQP\0\0\x09\x01"s;
  std::size_t taken = 0;
  while (taken < sent.size() && proxy_header_bytes_missing(sent.substr(0, taken)) > 0) {
    taken += proxy_header_bytes_missing(sent.substr(0, taken));
  }
  const auto client = parse_proxy_header(sent.substr(0, taken));
  if (!client) return "refused";
  CHECK(taken == header.size());
  return *client ? Address{(*client)->address().to_string(), (*client)->port()}.text() : "the proxy";
}

std::string binary_header(const std::string& command_and_family, const std::string& rest) {
  return "\r\n\r\n\0\r\nQUIT\n"s + command_and_family + '\0' + static_cast<char>(rest.size()) + rest;
}

TEST_CASE("both versions of the PROXY header name the client") {
  CHECK(client_named_by("PROXY TCP4 192.0.2.7 192.0.2.1 40000 5672\r\n") == "192.0.2.7:40000");
  CHECK(client_named_by("PROXY TCP6 2001:db8::7 2001:db8::1 1 5672\r\n") == "[2001:db8::7]:1");
  CHECK(client_named_by("PROXY UNKNOWN\r\n") == "the proxy");

  const std::string v4 = "\xC0\0\x02\x07\xC0\0\x02\x01\x9C\x40\x16\x28"s;
  CHECK(client_named_by(binary_header("\x21\x11", v4)) == "192.0.2.7:40000");
  CHECK(client_named_by(binary_header("\x21\x11", v4 + "\x04\0\x01x"s)) == "192.0.2.7:40000");
  CHECK(client_named_by(binary_header("\x21\x21", std::string(15, '\0') + '\x07' + std::string(20, '\x01'))) ==
        "[::7]:257");
  CHECK(client_named_by(binary_header("\x20\0"s, "")) == "the proxy");
}

TEST_CASE("a PROXY header that is missing or malformed is refused") {
  for (const std::string& header :
       {""s, "PROXY \r\n"s, "PROXY TCP4 ::1 ::1 1 2\r\n"s, "PROXY TCP4 192.0.2.7 192.0.2.1 65536 2\r\n"s,
        "PROXY TCP4 192.0.2.7 192.0.2.1 1x 2\r\n"s, "PROXY TCP4 192.0.2.7 192.0.2.1 1 2\n"s,
        "PROXY UNKNOWN" + std::string(200, ' ') + "\r\n", binary_header("\x21\x11", "short"),
        binary_header("\x31\x11", "")}) {
    CAPTURE(header);
    CHECK(client_named_by(header) == "refused");
  }
  CHECK_FALSE(static_cast<bool>(parse_proxy_header(binary_header("\x21\x11", std::string(12, 'x')).substr(0, 13))));
}

TEST_CASE("trusted proxies are addresses and ranges of either family") {
  TrustedProxies proxies;
  for (const char* range : {"10.1.2.3/16", "192.0.2.7", "fd00::/8"}) REQUIRE(static_cast<bool>(proxies.add(range)));
  for (const char* host : {"10.1.255.1", "::ffff:10.1.0.1", "192.0.2.7", "fd12::1"}) CHECK(proxies.includes(host));
  for (const char* host : {"10.2.0.1", "192.0.2.8", "fe00::1", "::a01:1", "proxy"}) CHECK_FALSE(proxies.includes(host));
  for (const char* range : {"proxy", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/-1", "::/129", "10.0/8"}) {
    CHECK_FALSE(static_cast<bool>(proxies.add(range)));
  }
}

TEST_CASE("X-Forwarded-For is believed only as far as trusted proxies wrote it") {
  TrustedProxies proxies;
  for (const char* range : {"127.0.0.1", "10.0.0.0/8"}) REQUIRE(static_cast<bool>(proxies.add(range)));
  const auto behind = [&](const std::string& peer, std::string_view list) {
    const StreamInfo client =
        proxies.client_behind({.remote = {peer, 1}, .loopback = peer == "127.0.0.1" || peer == "::1"}, list);
    return client.remote.host + (client.loopback ? ", local" : "");
  };
  CHECK(behind("192.0.2.7", "127.0.0.1") == "192.0.2.7");
  CHECK(behind("::1", "192.0.2.7") == "::1");
  CHECK(behind("::1", "") == "::1, local");
  CHECK(behind("127.0.0.1", "") == "127.0.0.1, local");
  CHECK(behind("127.0.0.1", "::1") == "::1, local");
  CHECK(behind("127.0.0.1", "127.0.0.1, 192.0.2.7:443, 10.0.0.2") == "192.0.2.7");
  CHECK(behind("10.0.0.2", "[2001:db8::7]:443") == "2001:db8::7");
  CHECK(behind("127.0.0.1", "127.0.0.1, 10.0.0.2") == "127.0.0.1");
  CHECK(behind("127.0.0.1", "192.0.2.7, unknown") == "127.0.0.1");
}

}  // namespace
}  // namespace warren
