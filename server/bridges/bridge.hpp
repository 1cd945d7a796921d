// Carries messages from a queue of one broker to another broker, in order, and acknowledges each only after it has been
// confirmed. Its two ends connect and fail independently. Shovels and federation links derive from it, and say what to
// declare, when to consume and what to change in a message. It lives on one event loop.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/bridges/endpoints/reconnector.hpp"
#include "server/bridges/settings/key_reader.hpp"
#include "server/bridges/status.hpp"
#include "server/bridges/window.hpp"

namespace warren::server::bridges {

enum class StopCause : std::uint8_t {
  Interrupted,  // It may run again, here or on another node.
  Removed,      // Nothing defines it any more.
};

class Bridge {
 public:
  virtual ~Bridge() = default;

  void start();

  // Waits a moment for the confirms that are on their way, so that a planned move repeats no message.
  void stop(StopCause cause, Task done);

  virtual void on_catalog_changed() {}

  Report report();

 protected:
  struct Plan {
    BridgeKey key;
    std::string connection_name;
    std::vector<amqp::Uri> sources;
    std::vector<amqp::Uri> destinations;
    std::string default_vhost;  // For the URIs that name none.
    FlowSettings flow;

    // Where messages are published. What is unset stays as each message has it.
    std::optional<std::string> exchange;
    std::optional<std::string> routing_key;

    // If set, they are all meant for this queue, so one that is unroutable is a failure and is not lost.
    std::optional<std::string> queue;
    bool keeps_route = false;
  };

  Bridge(const Context& context, Plan plan);

  virtual void prepare_source(Endpoint& source, Completion<Subscription> done) = 0;
  virtual void prepare_destination(Endpoint& destination, Completion<> done) = 0;

  // What to publish in place of a delivery, or nothing to drop it.
  virtual Result<std::optional<Bytes>> convert(Bytes payload, bool redelivered) = 0;

  virtual void on_source_lost() {}
  virtual void on_count_reached() {}

  // Removes what the bridge has made at its source.
  virtual void clean_up(Endpoint& /*source*/, Task done) { done(); }

  // It consumes only while it is wanted, which at first it is.
  void set_wanted(bool wanted);

  // Whether its own consumer is among those that the source counts. Unset while that is changing.
  std::optional<bool> is_consuming() const;

  const BridgeKey& key() const { return status_.key(); }

  const Context& context_;
  Status status_;
  Reconnector source_;
  Reconnector destination_;
  std::optional<std::uint64_t> remaining_;  // If set, the bridge ends after so many more messages.

 private:
  enum class Consumer : std::uint8_t { None, Starting, Active, Cancelling };
  enum class Phase : std::uint8_t { Running, Draining, Closing, Stopped };

  Reconnector::Setup source_setup(const Plan& plan);
  Reconnector::Setup destination_setup(const Plan& plan);

  void on_delivery(std::uint64_t tag, bool redelivered, Bytes payload);
  void on_unusable(const Error& error);
  void on_confirm(std::uint64_t tag, bool multiple, bool accepted);
  void on_unroutable();
  void on_source_failed(const Error& error);
  void on_destination_failed(const Error& error);

  void advance();
  void send();
  void settle();
  void steer_consumer();
  bool has_all_that_remain() const { return remaining_ && window_.size() >= *remaining_; }
  bool takes_deliveries() const { return phase_ == Phase::Running && obstacle_.empty() && !has_all_that_remain(); }
  bool is_destination_blocked() const;
  bool has_room() const;
  void close_ends();
  void on_end_closed();

  const Plan plan_;
  Subscription subscription_;
  Window window_;
  Consumer consumer_ = Consumer::None;
  bool wanted_ = true;
  bool count_reached_ = false;
  std::string obstacle_;  // Why the source's next message cannot be carried. Empty if it can.

  // A destination that has failed with messages in hand has recovered only once it confirms one.
  bool destination_in_doubt_ = false;

  // After a refusal, so many messages are sent one at a time, so that none overtakes another that is refused.
  std::size_t careful_sends_ = 0;
  Duration refusal_delay_{};  // Zero unless the last answer was a refusal.
  Timer refusal_timer_;

  Phase phase_ = Phase::Running;
  StopCause stop_cause_ = StopCause::Interrupted;
  int open_ends_ = 2;
  std::vector<Task> on_stopped_;
  Timer stop_timer_;
  Deferred advance_;
};

}  // namespace warren::server::bridges
