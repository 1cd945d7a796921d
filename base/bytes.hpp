// Immutable bytes, shared by reference between queues and threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace warren {

class Bytes {
 public:
  Bytes() = default;
  Bytes(const Bytes& other) : block_(other.block_), view_(other.view_) {
    if (block_) block_->references.fetch_add(1, std::memory_order_relaxed);
  }
  Bytes(Bytes&& other) noexcept : block_(std::exchange(other.block_, nullptr)), view_(std::exchange(other.view_, {})) {}
  Bytes& operator=(Bytes other) noexcept {
    std::swap(block_, other.block_);
    std::swap(view_, other.view_);
    return *this;
  }
  ~Bytes() {
    if (block_ && block_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) release(block_);
  }

  static Bytes copy_of(std::string_view text);

  // The caller fills these through writable() before sharing them.
  static Bytes uninitialised(std::size_t size);
  char* writable() { return const_cast<char*>(view_.data()); }

  // A part of view(), which keeps the whole allocation alive.
  Bytes share(std::string_view part) const {
    Bytes shared = *this;
    shared.view_ = part;
    return shared;
  }

  std::string_view view() const { return view_; }
  const char* data() const { return view_.data(); }
  std::size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  bool operator==(const Bytes& other) const { return view_ == other.view_; }

 private:
  struct Block {
    std::atomic<std::size_t> references = 1;
  };
  static void release(Block* block);

  Block* block_ = nullptr;
  std::string_view view_;
};

}  // namespace warren
