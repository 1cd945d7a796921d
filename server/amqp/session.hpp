// A connection as its channels see it: who is logged in, and the allowances that they share.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "server/amqp/fault.hpp"
#include "server/amqp/loop.hpp"
#include "server/amqp/output.hpp"
#include "server/catalog/queue.hpp"

namespace warren::server::amqp {

// What a client said of itself that changes how it is served.
struct ClientTraits {
  bool hears_cancel = false;
  bool hears_blocked = false;
  bool hears_login_failure = false;

  // Celery raises its prefetch for each countdown task that it holds, and expects its running consumers to follow.
  // It asks for that with basic.qos's global flag only of a server named RabbitMQ.
  bool resizes_prefetch = false;
};

class Session {
 public:
  Session(Loop& home, Stream& stream, ConnectionRef id) : loop(home), output(stream), reference(id) {}
  virtual ~Session() = default;

  // Has the channel's end_batch() called at the end of this batch, after any frames that waited for it.
  virtual void wake(std::uint16_t channel) = 0;

  // Closes the connection. Channels are released at once and destroyed later.
  virtual void abort(const Fault& fault) = 0;

  Loop& loop;
  Output output;
  const ConnectionRef reference;
  std::string user;
  std::string vhost;
  ClientTraits traits;
  std::shared_ptr<VhostTally> tally;
  std::uint64_t unanswered_bytes = 0;  // Of publishes.
  std::uint64_t incomplete_bytes = 0;  // Of the bodies that have been announced and are still arriving.
  std::uint64_t consumer_count = 0;
  bool owns_queues = false;
  bool awaits_drain = false;  // Some channel wants waking when the client has read what it was sent.
};

}  // namespace warren::server::amqp
