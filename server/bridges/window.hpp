// The messages that a bridge has taken from its source and has yet to acknowledge there, in order. It keeps each until
// the destination has confirmed it, so a destination that fails or refuses costs the source no redelivery.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "base/bytes.hpp"

namespace warren::server::bridges {

class Window {
 public:
  // A message without a payload is not to be sent, but only acknowledged in its turn.
  void add(std::uint64_t source_tag, std::optional<Bytes> payload);

  // The oldest message that has yet to be sent, or sent again. It is taken to have the destination's next tag.
  std::optional<Bytes> take_next();

  void confirm(std::uint64_t tag, bool multiple, bool accepted);

  // Removes the messages at the front that have arrived.
  struct Settled {
    std::uint64_t through_tag = 0;  // The source's. Zero if there are none.
    std::uint64_t forwarded = 0;
  };
  Settled take_settled();

  // What is unconfirmed must be sent again, and the tags begin again.
  void on_destination_lost();

  // The source will deliver all of them again.
  void on_source_lost();

  std::size_t size() const { return held_.size(); }
  std::size_t bytes() const { return bytes_; }
  std::size_t unconfirmed() const { return unconfirmed_; }

 private:
  enum class State : std::uint8_t { Unsent, Sent, Arrived, Skipped };

  struct Held {
    std::uint64_t source_tag = 0;
    Bytes payload;
    State state = State::Unsent;
  };

  // Messages have positions, which count from 1 and never repeat.
  std::deque<Held> held_;
  std::uint64_t front_position_ = 1;
  std::uint64_t next_position_ = 1;  // None before it is unsent.
  std::size_t bytes_ = 0;

  // The position that each publish carried, or zero once it is answered.
  std::deque<std::uint64_t> published_;
  std::uint64_t front_tag_ = 1;
  std::size_t unconfirmed_ = 0;
};

}  // namespace warren::server::bridges
