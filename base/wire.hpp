// Warren's own binary encoding, for peer messages and files. A struct takes part by listing its members:
//
//   void fields(auto& visit) { visit(queue, epoch, messages); }
//
// Numbers are fixed-width little-endian, strings and containers have a 32-bit count in front, and a variant its index.
// The order of fields and of alternatives is therefore part of the format.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"

namespace warren::wire {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie in memory");

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class Writer {
 public:
  explicit Writer(Buffer& out) : out_(out) {}

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Scalar<T>) {
      std::memcpy(out_.extend(sizeof value), &value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      const_cast<T&>(value).fields(*this);  // One member list serves both directions; this one only reads.
    }
  }
  void put(std::string_view text) {
    put_count(text.size());
    out_.append(text);
  }
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(const Bytes& bytes) { put(bytes.view()); }
  template <class Rep, class Period>
  void put(std::chrono::duration<Rep, Period> span) {
    put(span.count());
  }
  template <class Clock, class Span>
  void put(std::chrono::time_point<Clock, Span> time) {
    put(time.time_since_epoch());
  }
  template <class A, class B>
  void put(const std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put_each(items);
  }
  template <class K, class V, class Less>
  void put(const std::map<K, V, Less>& items) {
    put_each(items);
  }
  template <class... Ts>
  void put(const std::variant<Ts...>& value) {
    put(static_cast<std::uint8_t>(value.index()));
    std::visit([this](const auto& alternative) { this->put(alternative); }, value);
  }

  void put_count(std::size_t count) { put(static_cast<std::uint32_t>(count)); }
  void put_each(const auto& items) {
    put_count(items.size());
    for (const auto& item : items) put(item);
  }

  Buffer& out_;
};

// Reads outside bytes: past the first fault every read yields zero and ok() is false. Enums are not range-checked.
class Reader {
 public:
  explicit Reader(std::string_view input) : rest_(input) {}

  // Bytes that are read share `input` instead of being copied. It must outlive the reader.
  explicit Reader(const Bytes& input) : rest_(input.view()), source_(&input) {}

  void operator()(auto&... values) { (get(values), ...); }

  bool ok() const { return ok_; }
  std::string_view rest() const { return rest_; }
  void fail() {
    ok_ = false;
    rest_ = {};
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (Scalar<T>) {
      value = {};
      if (const auto bytes = take(sizeof value); ok_) std::memcpy(&value, bytes.data(), sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      value.fields(*this);
    }
  }
  void get(bool& value) { value = read<std::uint8_t>() != 0; }
  void get(std::string_view& text) { text = take(read<std::uint32_t>()); }
  void get(std::string& text) { text = read<std::string_view>(); }
  void get(Bytes& bytes) {
    const auto text = read<std::string_view>();
    bytes = source_ ? source_->share(text) : Bytes::copy_of(text);
  }
  template <class Rep, class Period>
  void get(std::chrono::duration<Rep, Period>& span) {
    span = std::chrono::duration<Rep, Period>(read<Rep>());
  }
  template <class Clock, class Span>
  void get(std::chrono::time_point<Clock, Span>& time) {
    time = std::chrono::time_point<Clock, Span>(read<Span>());
  }
  template <class A, class B>
  void get(std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (read<bool>()) value = read<T>();
  }
  template <class T>
  void get(std::vector<T>& items) {
    constexpr std::size_t trusted_count = 4096;
    const std::size_t count = read_count();
    items.clear();
    items.reserve(count < trusted_count ? count : trusted_count);
    while (ok_ && items.size() < count) get(items.emplace_back());
  }
  template <class K, class V, class Less>
  void get(std::map<K, V, Less>& items) {
    items.clear();
    for (std::size_t left = read_count(); ok_ && left > 0; --left) items.insert(items.end(), read<std::pair<K, V>>());
  }
  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    const std::size_t index = read<std::uint8_t>();
    const bool known = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return ((I == index && (this->get(value.template emplace<I>()), true)) || ...);
    }(std::index_sequence_for<Ts...>{});
    if (!known) fail();
  }

  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }
  std::size_t read_count() {
    const std::size_t count = read<std::uint32_t>();
    if (count > rest_.size()) fail();
    return count;
  }
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  const Bytes* source_ = nullptr;
  bool ok_ = true;
};

std::string encode(const auto& value) {
  Buffer out;
  Writer{out}(value);
  return std::string(out.view());
}

// Bytes after the value are ignored, so that a later release can add fields at the end.
template <class T>
std::optional<T> decode(const auto& input) {
  Reader reader(input);
  T value{};
  reader(value);
  if (!reader.ok()) return std::nullopt;
  return value;
}

}  // namespace warren::wire
