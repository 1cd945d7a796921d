// Warren's binary encoding, for peer messages and files. A struct takes part by listing its members:
//
//   void fields(auto& visit) { visit(queue, epoch, messages); }
//
// Numbers are fixed-width little-endian, strings and containers have a 32-bit count in front, and a variant its index.
// That list is frozen once it is released. A released type grows in these ways, each of which names a feature level:
//
//   a field           visit.added(level_2, "zone", zone);              after the frozen list
//   an alternative    static constexpr FeatureLevel since = level_2;   in the new struct, which goes last
//   an enumerator     last_values(Colour) returns the last enumerator of each level, as for ErrorCode
//
// An added field that is empty or zero takes no bytes, so a value that uses nothing new is encoded exactly as before.
// The others follow the whole value, each with its name and its place. A writer is told the highest level that it may
// use, and aborts beyond it. A reader refuses whatever it does not know, and never skips it.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/buffer.hpp"
#include "base/bytes.hpp"
#include "base/check.hpp"
#include "base/feature_level.hpp"
#include "base/result.hpp"

namespace warren::wire {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they lie in memory");

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// The level that introduced an enumerator, or zero if this release has no such enumerator.
template <class Enum>
constexpr FeatureLevel level_of(Enum value) {
  FeatureLevel level = level_1;
  for (const Enum last : last_values(value)) {
    if (value <= last) return level;
    level = level.next();
  }
  return {};
}

// Identifies the struct that an added field belongs to: by its offset among the frozen fields' bytes, and its depth of
// nesting.
struct FieldPlace {
  std::uint64_t offset = 0;
  std::uint32_t depth = 0;
  std::string_view name;

  bool operator<(const FieldPlace& other) const {
    return std::tie(offset, depth, name) < std::tie(other.offset, other.depth, other.name);
  }
  void fields(auto& visit) { visit(offset, depth, name); }
};

// A payload that a Writer has left out, and the offset in its output at which it belongs. A Reader can put it back.
struct Borrowed {
  std::size_t offset = 0;
  Bytes bytes;
};

// Writes one unit, such as a frame or a record. The unit is complete when the writer has been destroyed.
class Writer {
 public:
  explicit Writer(Buffer& out, FeatureLevel allowed = level_1) : out_(out), start_(out.size()), allowed_(allowed) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    if (!added_.empty()) put(added_);
  }

  void operator()(const auto&... values) { (put(values), ...); }

  // From now on, Bytes of at least this size are not copied but listed in `into`, for the caller to send apart.
  void borrow(std::size_t least_bytes, std::vector<Borrowed>& into) {
    least_borrowed_bytes_ = least_bytes;
    borrowed_ = &into;
  }

  template <class T>
  void added(FeatureLevel since, std::string_view name, const T& value) {
    if (is_blank(value)) return;
    use(since);
    Buffer encoded;
    {
      Writer inner(encoded, allowed_);
      inner(value);
      use(inner.level_used());
    }
    added_.emplace_back(FieldPlace{out_.size() - start_, depth_, name}, encoded.view());
  }

  // The lowest level at which what has been written so far can be read.
  FeatureLevel level_used() const { return used_; }

 private:
  template <class T>
  static bool is_blank(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      return !value.has_value();
    } else if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else {
      return value == T{};
    }
  }

  void use(FeatureLevel level) {
    WARREN_CHECK(level && level <= allowed_, "nothing is stored or sent before the feature level allows it");
    used_ = std::max(used_, level);
  }

  template <class T>
  void put(const T& value) {
    if constexpr (requires { T::since; }) use(T::since);
    if constexpr (std::is_enum_v<T>) use(level_of(value));
    if constexpr (Scalar<T>) {
      std::memcpy(out_.extend(sizeof value), &value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      ++depth_;
      // fields() is non-const because the Reader uses it too. The Writer changes nothing.
      const_cast<T&>(value).fields(*this);
      --depth_;
    }
  }
  void put(std::string_view text) {
    put_count(text.size());
    out_.append(text);
  }
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(const Bytes& bytes) {
    if (bytes.size() < least_borrowed_bytes_) return put(bytes.view());
    put_count(bytes.size());
    borrowed_->push_back({out_.size() - start_, bytes});
  }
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
  std::size_t start_;
  FeatureLevel allowed_;
  FeatureLevel used_ = level_1;
  std::uint32_t depth_ = 0;
  std::vector<std::pair<FieldPlace, std::string>> added_;
  std::size_t least_borrowed_bytes_ = SIZE_MAX;
  std::vector<Borrowed>* borrowed_ = nullptr;
};

// Reads outside bytes: past the first fault every read yields zero and ok() is false.
class Reader {
 public:
  explicit Reader(std::string_view input) : input_(input), rest_(input) {}

  // Bytes that are read share `input` instead of being copied. It must outlive the reader.
  explicit Reader(const Bytes& input, std::span<const Borrowed> borrowed = {})
      : input_(input.view()), rest_(input_), source_(&input), borrowed_(borrowed) {}

  // Reads the frozen fields alone, and leaves what follows in rest(). Most callers want read_all().
  void operator()(auto&... values) { (get(values), ...); }

  // Reads a whole unit, with its added fields. Returns ok().
  bool read_all(auto&... values) {
    const std::span<const Borrowed> borrowed = borrowed_;
    (*this)(values...);
    if (!borrowed_.empty()) fail();
    if (rest_.empty()) return ok();

    // Only now is it known where the added fields begin. A second pass puts each in its place.
    const std::string_view frozen = input_.substr(0, input_.size() - rest_.size());
    get(added_);
    if (!ok() || !rest_.empty() || added_.empty()) {
      fault_ = "it is followed by bytes that this release does not know";
      return false;
    }
    rest_ = input_ = frozen;
    borrowed_ = borrowed;
    (*this)(values...);
    if (!added_.empty()) fail("it has a field that this release does not know");
    return ok();
  }

  template <class T>
  void added(FeatureLevel /*since*/, std::string_view name, T& value) {
    value = T{};
    const auto found = added_.extract({input_.size() - rest_.size(), depth_, name});
    if (!found) return;
    Reader inner(found.mapped());
    inner.source_ = source_;
    if (!inner.read_all(value)) fail(inner.fault_);
  }

  bool ok() const { return fault_ == nullptr; }
  std::string_view fault() const { return fault_ ? fault_ : ""; }
  std::string_view rest() const { return rest_; }
  void fail(const char* fault = "it is cut short or malformed") {
    if (ok()) fault_ = fault;
    rest_ = {};
  }

 private:
  template <class T>
  void get(T& value) {
    if constexpr (Scalar<T>) {
      value = {};
      if (const auto bytes = take(sizeof value); ok()) std::memcpy(&value, bytes.data(), sizeof value);
      if constexpr (std::is_enum_v<T>) {
        if (!level_of(value)) fail("it has a value that this release does not know");
      }
    } else if constexpr (!std::is_empty_v<T>) {
      ++depth_;
      value.fields(*this);
      --depth_;
    }
  }
  void get(bool& value) { value = read<std::uint8_t>() != 0; }
  void get(std::string_view& text) { text = take(read<std::uint32_t>()); }
  void get(std::string& text) { text = read<std::string_view>(); }
  void get(Bytes& bytes) {
    const std::size_t size = read<std::uint32_t>();
    if (!borrowed_.empty() && borrowed_.front().offset == input_.size() - rest_.size()) {
      bytes = borrowed_.front().bytes;
      borrowed_ = borrowed_.subspan(1);
      if (bytes.size() != size) fail();
      return;
    }
    const std::string_view text = take(size);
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
    while (ok() && items.size() < count) get(items.emplace_back());
  }
  template <class K, class V, class Less>
  void get(std::map<K, V, Less>& items) {
    items.clear();
    for (std::size_t left = read_count(); ok() && left > 0; --left) items.insert(items.end(), read<std::pair<K, V>>());
  }
  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    const std::size_t index = read<std::uint8_t>();
    const bool known = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return ((I == index && (this->get(value.template emplace<I>()), true)) || ...);
    }(std::index_sequence_for<Ts...>{});
    if (!known) fail("it is of a kind that this release does not know");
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

  std::string_view input_;
  std::string_view rest_;
  const Bytes* source_ = nullptr;
  std::span<const Borrowed> borrowed_;  // Those that are yet to be met.
  const char* fault_ = nullptr;
  std::uint32_t depth_ = 0;
  std::map<FieldPlace, std::string_view> added_;  // Those that have not found their place yet.
};

std::string encode(const auto& value, FeatureLevel allowed = level_1) {
  Buffer out;
  Writer{out, allowed}(value);
  return std::string(out.view());
}

// The lowest level at which the value can be encoded.
FeatureLevel level_needed(const auto& value) {
  Buffer out;
  Writer writer(out, highest_level);
  writer(value);
  return writer.level_used();
}

// As decode(), for a caller that reports the cause of a failure.
template <class T>
Result<T> parse(const auto& input) {
  Reader reader(input);
  T value{};
  if (!reader.read_all(value)) return Error{ErrorCode::Invalid, std::string(reader.fault())};
  return value;
}

template <class T>
std::optional<T> decode(const auto& input) {
  Reader reader(input);
  T value{};
  if (!reader.read_all(value)) return std::nullopt;
  return value;
}

}  // namespace warren::wire
