// Bytes that are appended at the back and consumed from the front. Unlike std::string it grows without zeroing.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace warren {

class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }

  // Adds `count` bytes for the caller to fill. Earlier pointers into the buffer become invalid.
  char* extend(std::size_t count) {
    if (capacity_ - end_ < count) make_room(count);
    return storage_.get() + std::exchange(end_, end_ + count);
  }
  void append(std::string_view text) {
    if (!text.empty()) std::memcpy(extend(text.size()), text.data(), text.size());
  }
  void consume(std::size_t count) {
    begin_ += count;
    if (begin_ == end_) clear();
  }
  void truncate(std::size_t size) { end_ = begin_ + size; }
  void clear() { begin_ = end_ = 0; }
  void swap(Buffer& other) noexcept;

  char* data() { return storage_.get() + begin_; }
  std::string_view view() const { return {storage_.get() + begin_, size()}; }
  std::size_t size() const { return end_ - begin_; }
  std::size_t capacity() const { return capacity_; }
  bool empty() const { return begin_ == end_; }

 private:
  void make_room(std::size_t count);

  std::unique_ptr<char[]> storage_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace warren
