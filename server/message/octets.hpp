// AMQP's primitive types: big-endian numbers, and strings with their length in front.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/buffer.hpp"

namespace warren::server {

constexpr std::size_t short_string_max_bytes = 255;

template <std::unsigned_integral T>
T swap_byte_order(T value) {
  if constexpr (sizeof(T) == 2) return __builtin_bswap16(value);
  if constexpr (sizeof(T) == 4) return __builtin_bswap32(value);
  if constexpr (sizeof(T) == 8) return __builtin_bswap64(value);
  return value;
}

template <std::unsigned_integral T>
T load_number(const char* from) {
  T value = 0;
  std::memcpy(&value, from, sizeof value);
  return swap_byte_order(value);
}

// The store functions fill space that the caller has reserved, and return the position after what they wrote.
template <std::unsigned_integral T>
char* store_number(char* to, T value) {
  value = swap_byte_order(value);
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

inline char* store_bytes(char* to, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

// The caller has checked that the text fits.
inline char* store_short_string(char* to, std::string_view text) {
  return store_bytes(store_number(to, static_cast<std::uint8_t>(text.size())), text);
}

template <std::unsigned_integral T>
void put_number(Buffer& out, T value) {
  store_number(out.extend(sizeof value), value);
}

// Cuts a text that is too long.
inline void put_short_string(Buffer& out, std::string_view text) {
  text = text.substr(0, short_string_max_bytes);
  store_short_string(out.extend(1 + text.size()), text);
}

inline void put_long_string(Buffer& out, std::string_view text) {
  put_number(out, static_cast<std::uint32_t>(text.size()));
  out.append(text);
}

// Puts a 32-bit length in front of whatever `write` appends.
void put_sized(Buffer& out, auto&& write) {
  out.extend(sizeof(std::uint32_t));
  const std::size_t start = out.size();
  write();
  store_number(out.data() + start - sizeof(std::uint32_t), static_cast<std::uint32_t>(out.size() - start));
}

// Reads outside bytes: past the first fault every read yields zero and ok() is false.
class OctetReader {
 public:
  explicit OctetReader(std::string_view input) : rest_(input) {}

  template <std::unsigned_integral T>
  T number() {
    const std::string_view bytes = take(sizeof(T));
    return bytes.size() == sizeof(T) ? load_number<T>(bytes.data()) : T{0};
  }
  std::string_view short_string() { return take(number<std::uint8_t>()); }
  std::string_view long_string() { return take(number<std::uint32_t>()); }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      fail();
      return {};
    }
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  void fail() {
    ok_ = false;
    rest_ = {};
  }

  bool ok() const { return ok_; }
  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace warren::server
