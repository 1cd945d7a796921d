// An integer with a type of its own, so that swapped ids do not compile. Zero means "none".
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace warren {

template <class Tag, class Rep = std::uint64_t>
class Tagged {
 public:
  constexpr Tagged() = default;
  constexpr explicit Tagged(Rep value) : value_(value) {}

  constexpr Rep value() const { return value_; }
  constexpr Tagged next() const { return Tagged(value_ + 1); }
  constexpr explicit operator bool() const { return value_ != 0; }
  constexpr auto operator<=>(const Tagged&) const = default;

  void fields(auto& visit) { visit(value_); }
  friend std::size_t hash_value(Tagged id) { return id.value_; }

 private:
  Rep value_ = 0;
};

}  // namespace warren

template <class Tag, class Rep>
struct std::hash<warren::Tagged<Tag, Rep>> {
  std::size_t operator()(warren::Tagged<Tag, Rep> id) const { return id.value(); }
};
