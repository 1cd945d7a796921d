#include "base/bytes.hpp"

#include <algorithm>
#include <new>

namespace warren {

Bytes Bytes::uninitialised(std::size_t size) {
  Bytes bytes;
  bytes.block_ = new (::operator new(sizeof(Block) + size)) Block;
  bytes.view_ = {reinterpret_cast<const char*>(bytes.block_ + 1), size};
  return bytes;
}

Bytes Bytes::copy_of(std::string_view text) {
  Bytes bytes = uninitialised(text.size());
  std::ranges::copy(text, bytes.writable());
  return bytes;
}

void Bytes::release(Block* block) { ::operator delete(block); }

}  // namespace warren
