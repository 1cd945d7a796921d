#include "base/buffer.hpp"

#include <algorithm>

namespace warren {

void Buffer::swap(Buffer& other) noexcept {
  std::swap(storage_, other.storage_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(capacity_, other.capacity_);
}

void Buffer::make_room(std::size_t count) {
  constexpr std::size_t smallest_bytes = 256;
  const std::size_t used = size();
  // Move the contents to the front only if at least as much was consumed as remains, which keeps appends amortised
  // O(1).
  if (begin_ >= used && used + count <= capacity_) {
    std::memmove(storage_.get(), data(), used);
  } else {
    capacity_ = std::max({smallest_bytes, used + count, 2 * used});
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    std::copy_n(data(), used, larger.get());
    storage_ = std::move(larger);
  }
  begin_ = 0;
  end_ = used;
}

}  // namespace warren
