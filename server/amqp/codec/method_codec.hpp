// Turns the structs of the *_methods.hpp files into frames and back, for either end of a connection.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/buffer.hpp"
#include "server/amqp/codec/frame.hpp"
#include "server/message/field_table.hpp"
#include "server/message/octets.hpp"

namespace warren::server::amqp {

// The class in the upper half and the method in the lower, as on the wire. Zero for none.
using MethodId = std::uint32_t;

constexpr MethodId method_id(std::uint16_t class_id, std::uint16_t method) { return MethodId{class_id} << 16 | method; }

// Of a method frame's payload.
inline MethodId method_of(std::string_view payload) { return OctetReader(payload).number<MethodId>(); }

// In a method a string_view is a short string, a bool is a bit, and this is a long string.
struct LongString {
  std::string_view text;
};

// A method without arguments.
template <MethodId Id>
struct EmptyMethod {
  static constexpr MethodId id = Id;
};

class ArgumentReader {
 public:
  explicit ArgumentReader(std::string_view arguments) : reader_(arguments) {}

  void operator()(auto&... values) { (get(values), ...); }
  bool complete() const { return reader_.ok() && reader_.at_end(); }

 private:
  // One octet of bits is enough, because in every method the boolean arguments stand next to each other.
  void get(bool& bit) {
    if (bits_read_ == 0) bits_ = reader_.number<std::uint8_t>();
    bit = (bits_ >> bits_read_++ & 1) != 0;
  }
  template <std::unsigned_integral T>
  void get(T& number) {
    number = reader_.number<T>();
  }
  void get(std::string_view& text) { text = reader_.short_string(); }
  void get(LongString& text) { text.text = reader_.long_string(); }
  void get(FieldTable& table) {
    auto decoded = decode_table(reader_.long_string());
    if (!decoded) return reader_.fail();
    table = std::move(*decoded);
  }

  OctetReader reader_;
  unsigned bits_ = 0;
  unsigned bits_read_ = 0;
};

class ArgumentWriter {
 public:
  explicit ArgumentWriter(Buffer& out) : out_(out) {}

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  void put(bool bit) {
    if (bits_written_ == 0) put_number(out_, std::uint8_t{0});
    char& octet = out_.data()[out_.size() - 1];
    octet = static_cast<char>(octet | (bit ? 1 : 0) << bits_written_++);
  }
  template <std::unsigned_integral T>
  void put(T number) {
    put_number(out_, number);
  }
  void put(std::string_view text) { put_short_string(out_, text); }
  void put(LongString text) { put_long_string(out_, text.text); }
  void put(const FieldTable& table) {
    put_sized(out_, [&] { encode_table(table, out_); });
  }

  Buffer& out_;
  unsigned bits_written_ = 0;
};

// Takes the payload of a frame whose method_of() is Method::id. The result's strings lie in the payload.
template <class Method>
std::optional<Method> parse_method(std::string_view payload) {
  ArgumentReader reader(payload);
  MethodId id = 0;
  std::optional<Method> method(std::in_place);
  reader(id);
  if constexpr (!std::is_empty_v<Method>) method->fields(reader);
  if (!reader.complete()) method.reset();
  return method;
}

template <class Method>
void put_method(Buffer& out, std::uint16_t channel, Method method) {
  const std::size_t start = out.size();
  store_number(out.extend(frame_head_bytes + sizeof(MethodId)) + frame_head_bytes, Method::id);
  if constexpr (!std::is_empty_v<Method>) {
    ArgumentWriter writer(out);
    method.fields(writer);
  }
  store_frame_head(out.data() + start, FrameType::Method, channel, out.size() - start - frame_head_bytes);
  put_number(out, frame_end);
}

}  // namespace warren::server::amqp
