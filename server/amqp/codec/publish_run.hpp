// Publishes that follow one another in a client's input and differ in their bodies alone. Busy publishers mostly send
// such runs, and only the first of one needs to be decoded, checked and routed.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "server/amqp/codec/frame.hpp"

namespace warren::server::amqp {

class PublishRun {
 public:
  // Nothing unless `first` is just a method, a header and a body frame of one channel. It must outlive the run.
  static std::optional<PublishRun> after(std::string_view first, std::size_t body_max_bytes);

  std::string_view properties() const { return properties_; }

  // If a whole publish of the run is at the front of `input`, removes it and gives its body.
  std::optional<std::string_view> take(std::string_view& input) const;

 private:
  PublishRun() = default;

  // The body's size is stated twice: once between these two, and once after them.
  std::string_view opening_;
  std::string_view middle_;

  std::string_view properties_;
  std::size_t body_max_bytes_ = 0;
};

}  // namespace warren::server::amqp
