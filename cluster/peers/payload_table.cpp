#include "cluster/peers/payload_table.hpp"

#include <algorithm>

namespace warren::cluster {

void IncomingPayload::fill(std::size_t offset, std::string_view part) {
  const std::scoped_lock lock(mutex_);
  part.remove_prefix(std::min(part.size(), filled_bytes_ - offset));
  filled_bytes_ += part.copy(bytes_.writable() + filled_bytes_, part.size());
}

// The address identifies the bytes, since an OutgoingPayload keeps them from being freed.
std::shared_ptr<const OutgoingPayload> PayloadTable::outgoing(const Bytes& bytes) {
  const std::scoped_lock lock(mutex_);
  forget_unused();
  auto& entry = outgoing_[{bytes.data(), bytes.size()}];
  auto payload = entry.lock();
  if (payload) return payload;
  last_number_ = last_number_.next();
  entry = payload = std::make_shared<const OutgoingPayload>(OutgoingPayload{last_number_, bytes});
  return payload;
}

std::shared_ptr<IncomingPayload> PayloadTable::incoming(BootId sender, PayloadNumber number, std::size_t size) {
  const std::scoped_lock lock(mutex_);
  forget_unused();
  auto& entry = incoming_[{sender, number}];
  auto payload = entry.lock();
  if (!payload) entry = payload = std::make_shared<IncomingPayload>(size);
  return payload;
}

// It looks only when the entries have doubled.
void PayloadTable::forget_unused() {
  if (outgoing_.size() + incoming_.size() <= 2 * entries_in_use_) return;
  const auto is_unused = [](const auto& entry) { return entry.second.expired(); };
  std::erase_if(outgoing_, is_unused);
  std::erase_if(incoming_, is_unused);
  entries_in_use_ = outgoing_.size() + incoming_.size();
}

}  // namespace warren::cluster
