// What a protocol implements to hear from a Channel. A handler may call the channel back, but must not destroy it from
// inside one of these calls.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/result.hpp"
#include "server/catalog/queue.hpp"
#include "server/queue/gateway.hpp"

namespace warren::server::session {

struct Confirm;
struct Consumer;

class ChannelHandler {
 public:
  virtual ~ChannelHandler() = default;

  // Asks for one call of Channel::end_batch, when the loop has handled the input that is ready.
  virtual void request_end_of_batch() = 0;

  // A request that was accepted has failed. The channel stays usable: it is for the protocol to close it or not.
  virtual void on_error(const Error& error) = 0;

  // The error to report when a request fails because its queue has no master.
  virtual Error explain_unavailable(const Queue& /*queue*/, const Error& error) const { return error; }

  virtual void on_confirms(std::span<const Confirm> /*confirms*/) {}

  // A queue has dropped this publish as a duplicate. Its confirm follows as usual. Never called at feature level 1.
  virtual void on_duplicate(std::uint64_t /*tag*/) {}

  // A mandatory message that no queue took.
  virtual void on_returned(const Envelope& /*message*/) {}

  // The deliveries have consecutive tags, from `first_tag`.
  virtual void on_deliveries(const Consumer& /*consumer*/, std::uint64_t /*first_tag*/,
                             std::span<Delivery> /*deliveries*/) {}

  // A direct reply has no queue to wait in. Return false to drop it, if the client is not reading.
  virtual bool on_direct_reply(std::string_view /*consumer_tag*/, std::uint64_t /*tag*/, const Envelope& /*message*/) {
    return false;
  }

  // The consumer's queue has ended it, or its user may no longer read that queue.
  virtual void on_cancelled(const Consumer& /*consumer*/) {}

  // A delivery has been held for longer than the consumer timeout. The protocol should close the channel.
  virtual void on_acknowledgement_timeout(const Error& error) { on_error(error); }

  // Whether the client reads what it is sent. If not, its consumers get no more credit in bytes, and the protocol must
  // call Channel::end_batch once the client has caught up.
  virtual bool client_keeps_up() { return true; }
};

}  // namespace warren::server::session
