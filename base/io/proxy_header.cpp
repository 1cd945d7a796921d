#include "base/io/proxy_header.hpp"

#include <boost/endian/conversion.hpp>
#include <charconv>
#include <cstdint>

#include "base/text.hpp"

namespace warren {
namespace {

using ProxiedClient = std::optional<boost::asio::ip::tcp::endpoint>;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::size_t text_header_max_bytes = 107;

// The signature is followed by the version and command, the kind of address, and the 16-bit length of the rest.
constexpr std::string_view binary_signature{"\r\n\r\n\0\r\nQUIT\n", 12};
constexpr std::size_t binary_head_bytes = 16;

Error malformed_header() { return {ErrorCode::Invalid, "its PROXY header is malformed"}; }

bool may_begin_with(std::string_view start, std::string_view signature) {
  return signature.starts_with(start.substr(0, signature.size()));
}

std::uint16_t number_at(std::string_view bytes, std::size_t offset) {
  return boost::endian::load_big_u16(reinterpret_cast<const unsigned char*>(bytes.data() + offset));
}

// "PROXY TCP4 CLIENT SERVER CLIENT_PORT SERVER_PORT\r\n"
Result<ProxiedClient> parse_text_header(std::string_view header) {
  if (!header.ends_with("\r\n")) return malformed_header();
  const auto words = text::split(header.substr(0, header.size() - 2), ' ');
  if (words[1] == "UNKNOWN") return ProxiedClient();
  if (words.size() != 6) return malformed_header();

  boost::system::error_code bad_address;
  const auto address = boost::asio::ip::make_address(words[2], bad_address);
  std::uint16_t port = 0;
  const char* const port_end = words[4].data() + words[4].size();
  const auto [read_through, bad_port] = std::from_chars(words[4].data(), port_end, port);
  if (bad_address || words[1] != (address.is_v4() ? "TCP4" : "TCP6") || bad_port != std::errc() ||
      read_through != port_end) {
    return malformed_header();
  }
  return ProxiedClient({address, port});
}

// The client's and the server's address, and then their ports. Any extensions after those are passed over.
template <class IpAddress>
Result<ProxiedClient> parse_binary_addresses(std::string_view addresses) {
  typename IpAddress::bytes_type client{};
  if (addresses.size() < 2 * (client.size() + sizeof(std::uint16_t))) return malformed_header();
  addresses.copy(reinterpret_cast<char*>(client.data()), client.size());
  return ProxiedClient({IpAddress(client), number_at(addresses, 2 * client.size())});
}

Result<ProxiedClient> parse_binary_header(std::string_view header) {
  constexpr char own_connection = 0x20;
  constexpr char for_a_client = 0x21;
  constexpr char tcp_over_v4 = 0x11;
  constexpr char tcp_over_v6 = 0x21;
  if (proxy_header_bytes_missing(header) > 0) return malformed_header();
  const char command = header[binary_signature.size()];
  const char family = header[binary_signature.size() + 1];
  if (command == own_connection) return ProxiedClient();
  if (command != for_a_client) return malformed_header();

  const std::string_view addresses = header.substr(binary_head_bytes);
  if (family == tcp_over_v4) return parse_binary_addresses<boost::asio::ip::address_v4>(addresses);
  if (family == tcp_over_v6) return parse_binary_addresses<boost::asio::ip::address_v6>(addresses);
  return ProxiedClient();
}

}  // namespace

std::size_t proxy_header_bytes_missing(std::string_view start) {
  if (start.empty()) return text_signature.size();
  if (may_begin_with(start, text_signature)) {
    return start.ends_with('\n') || start.size() >= text_header_max_bytes ? 0 : 1;
  }
  if (!may_begin_with(start, binary_signature)) return 0;
  if (start.size() < binary_head_bytes) return binary_head_bytes - start.size();
  return binary_head_bytes + number_at(start, binary_head_bytes - 2) - start.size();
}

Result<ProxiedClient> parse_proxy_header(std::string_view header) {
  if (header.starts_with(text_signature)) return parse_text_header(header);
  if (header.starts_with(binary_signature)) return parse_binary_header(header);
  return Error{ErrorCode::Invalid, "it is a trusted proxy and sent no PROXY header"};
}

}  // namespace warren
