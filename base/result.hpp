// How a request fails when the caller is wrong or the cluster cannot serve it. Each protocol maps the codes to its
// own replies in one place.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/check.hpp"

namespace warren {

// These travel between nodes: see base/wire.hpp for how to add one.
enum class ErrorCode : std::uint8_t {
  Invalid,  // Malformed or out of range.
  NotFound,
  AccessRefused,
  Locked,              // Someone else has the sole use of it.
  PreconditionFailed,  // Well-formed, but at odds with what exists.
  NotAllowed,          // Forbidden to everyone, or past a limit.
  NotImplemented,
  Unavailable,  // No majority, no master or no answer. The request may or may not have taken effect.
  Conflict,     // A compare-and-set lost.
  Io,
};
constexpr auto last_values(ErrorCode /*any*/) { return std::array{ErrorCode::Io}; }

struct Error {
  ErrorCode code = ErrorCode::Invalid;
  std::string message;  // A sentence that says what to fix.

  void fields(auto& visit) { visit(code, message); }
};

template <class T = void>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return *checked(std::get_if<0>(&state_)); }
  const T& operator*() const& { return *checked(std::get_if<0>(&state_)); }
  T&& operator*() && { return std::move(**this); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Error& error() const { return *checked(std::get_if<1>(&state_)); }

 private:
  static auto* checked(auto* side) {
    WARREN_CHECK(side, "a result is tested before it is used");
    return side;
  }

  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_; }
  const Error& error() const {
    WARREN_CHECK(error_, "a result is tested before it is used");
    return *error_;
  }

 private:
  std::optional<Error> error_;
};

// Called exactly once, and never before the function that took it has returned.
template <class T = void>
using Completion = std::function<void(Result<T>)>;

}  // namespace warren

// Returns the error of a Result to the caller.
#define WARREN_TRY(result)                                             \
  do {                                                                 \
    if (const auto& tried_ = (result); !tried_) return tried_.error(); \
  } while (false)
