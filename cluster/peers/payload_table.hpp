// The large payloads that a node's connections are sending and receiving now. One that goes to several queues may cross
// on several connections at once, and this lets the receiving node keep it in memory once. Any thread may call.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"
#include "base/ids.hpp"
#include "base/tagged.hpp"

namespace warren::cluster {

// Unique within one boot of the sender.
using PayloadNumber = Tagged<struct PayloadNumberTag>;

struct OutgoingPayload {
  PayloadNumber number;
  Bytes bytes;
};

class IncomingPayload {
 public:
  explicit IncomingPayload(std::size_t size) : bytes_(Bytes::uninitialised(size)) {}

  // Each connection passes all of the payload, in order. What another has passed already is skipped.
  void fill(std::size_t offset, std::string_view part);

  // Until the caller has passed all of it, only the size may be read.
  const Bytes& bytes() const { return bytes_; }

 private:
  std::mutex mutex_;
  Bytes bytes_;
  std::size_t filled_bytes_ = 0;
};

// Each call gives the same object for the same payload, for as long as anyone holds it.
class PayloadTable {
 public:
  std::shared_ptr<const OutgoingPayload> outgoing(const Bytes& bytes);
  std::shared_ptr<IncomingPayload> incoming(BootId sender, PayloadNumber number, std::size_t size);

 private:
  void forget_unused();

  std::mutex mutex_;
  std::map<std::pair<const char*, std::size_t>, std::weak_ptr<const OutgoingPayload>> outgoing_;
  std::map<std::pair<BootId, PayloadNumber>, std::weak_ptr<IncomingPayload>> incoming_;
  PayloadNumber last_number_;
  std::size_t entries_in_use_ = 0;  // When it last looked.
};

}  // namespace warren::cluster
