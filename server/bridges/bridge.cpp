#include "server/bridges/bridge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace warren::server::bridges {
namespace {

// Prefetch bounds the number of messages in hand, and this their size.
constexpr std::size_t window_max_bytes = 32 << 20;

// While the destination is down or refuses. One outage may stall every bridge of a node at once.
constexpr std::size_t stalled_window_max_bytes = 1 << 20;

constexpr std::size_t careful_sends_after_refusal = 100;
constexpr Duration first_refusal_delay = 10ms;
constexpr Duration longest_refusal_delay = 1s;

constexpr Duration drain_limit = 500ms;
constexpr Duration clean_up_limit = 5s;

std::vector<amqp::Uri> with_default_vhost(std::vector<amqp::Uri> uris, const std::string& vhost) {
  for (amqp::Uri& uri : uris) uri.vhost = uri.vhost.value_or(vhost);
  return uris;
}

}  // namespace

Bridge::Bridge(const Context& context, Plan plan)
    : context_(context),
      status_(context.executor, plan.key),
      source_(context, source_setup(plan)),
      destination_(context, destination_setup(plan)),
      plan_(std::move(plan)),
      refusal_timer_(context.executor),
      stop_timer_(context.executor),
      advance_(context.executor, [this] { advance(); }) {}

Reconnector::Setup Bridge::source_setup(const Plan& plan) {
  const auto prepare = [this](Endpoint& source, const Completion<>& done) {
    prepare_source(source, then<Subscription>(done, [this, done](const Subscription& subscription) {
                     subscription_ = subscription;
                     done({});
                   }));
  };
  return {.uris = with_default_vhost(plan.sources, plan.default_vhost),
          .options = {.name = plan.connection_name},
          .longest_delay = plan.flow.reconnect_delay,
          .events = {.on_failure = std::bind_front(&Bridge::on_source_failed, this),
                     .on_delivery = std::bind_front(&Bridge::on_delivery, this),
                     .on_too_large = std::bind_front(&Bridge::on_unusable, this),
                     .on_confirm = [](std::uint64_t, bool, bool) {},
                     .on_unroutable = [] {},
                     .on_batch = [this] { advance_.request(); }},
          .prepare = prepare};
}

Reconnector::Setup Bridge::destination_setup(const Plan& plan) {
  return {
      .uris = with_default_vhost(plan.destinations, plan.default_vhost),
      .options = {.name = plan.connection_name, .only_queue = plan.keeps_route ? plan.queue.value_or("") : ""},
      .longest_delay = plan.flow.reconnect_delay,
      .events = {.on_failure = std::bind_front(&Bridge::on_destination_failed, this),
                 .on_delivery = [](std::uint64_t, bool, const Bytes&) {},
                 .on_too_large = [](const Error&) {},
                 .on_confirm = std::bind_front(&Bridge::on_confirm, this),
                 .on_unroutable = [this] { on_unroutable(); },
                 .on_batch = [this] { advance_.request(); }},
      .prepare = [this](Endpoint& destination, const Completion<>& done) { prepare_destination(destination, done); }};
}

void Bridge::start() {
  source_.start();
  destination_.start();
}

void Bridge::set_wanted(bool wanted) {
  if (std::exchange(wanted_, wanted) != wanted) advance_.request();
}

std::optional<bool> Bridge::is_consuming() const {
  if (consumer_ == Consumer::Starting || consumer_ == Consumer::Cancelling) return std::nullopt;
  return consumer_ == Consumer::Active;
}

// What is not taken here goes back to the source when its connection closes. No later delivery is taken either, so no
// acknowledgement can cover it.
void Bridge::on_delivery(std::uint64_t tag, bool redelivered, Bytes payload) {
  if (!takes_deliveries()) return;
  auto converted = convert(std::move(payload), redelivered);
  if (!converted) return on_unusable(converted.error());
  window_.add(tag, *std::move(converted));
  advance_.request();
}

// The bridge halts in front of the message. To reconnect would requeue it and its neighbours again and again, until a
// delivery limit dropped them.
void Bridge::on_unusable(const Error& error) {
  if (!takes_deliveries()) return;
  obstacle_ = fmt::format("the next message cannot be carried: {}. Stop the bridge, and take it out of the source",
                          error.message);
  status_.note_error(obstacle_);
  advance_.request();
}

void Bridge::on_confirm(std::uint64_t tag, bool multiple, bool accepted) {
  window_.confirm(tag, multiple, accepted);
  destination_in_doubt_ = false;
  destination_.on_progress();
  if (accepted) {
    if (careful_sends_ > 0) --careful_sends_;
    if (!refusal_timer_.pending()) refusal_delay_ = {};
  } else if (!refusal_timer_.pending()) {
    status_.note_error("the destination refused a message: its queue is full, or cannot confirm");
    careful_sends_ = std::max(careful_sends_, careful_sends_after_refusal);
    refusal_delay_ = std::clamp(2 * refusal_delay_, first_refusal_delay, longest_refusal_delay);
    refusal_timer_.start(refusal_delay_, [this] { advance_.request(); });
  }
  advance_.request();
}

void Bridge::on_unroutable() {
  if (!plan_.queue) return status_.on_unroutable();
  destination_.fail({ErrorCode::NotFound, fmt::format("queue '{}' is gone", *plan_.queue)});
}

void Bridge::on_source_failed(const Error& error) {
  status_.on_failed("source: " + error.message);
  window_.on_source_lost();
  consumer_ = Consumer::None;
  obstacle_.clear();
  on_source_lost();
  advance_.request();
}

void Bridge::on_destination_failed(const Error& error) {
  status_.on_failed("destination: " + error.message);
  destination_in_doubt_ = destination_in_doubt_ || window_.unconfirmed() > 0;

  // If one of the messages is the cause, it would end each attempt before those ahead of it were confirmed.
  if (error.code != ErrorCode::Unavailable && error.code != ErrorCode::Io) {
    careful_sends_ = std::max(careful_sends_, window_.unconfirmed());
  }
  window_.on_destination_lost();
  advance_.request();
}

void Bridge::advance() {
  if (phase_ >= Phase::Closing) return;
  send();
  steer_consumer();
  settle();
  if (window_.size() == 0) {
    destination_in_doubt_ = false;
    refusal_delay_ = {};
  }
  if (source_.ready() && destination_.ready() && !destination_in_doubt_) status_.on_running();
  if (remaining_ == 0U && !std::exchange(count_reached_, true)) {
    stop(StopCause::Interrupted, [this] { on_count_reached(); });
  }
  if (phase_ == Phase::Running && (source_.has_given_up() || destination_.has_given_up())) {
    stop(StopCause::Interrupted, [] {});
  }
  if (phase_ == Phase::Draining && window_.unconfirmed() == 0) close_ends();
}

void Bridge::send() {
  while (phase_ == Phase::Running && !refusal_timer_.pending() && (careful_sends_ == 0 || window_.unconfirmed() == 0)) {
    Endpoint* destination = destination_.ready();
    if (!destination || !destination->can_publish()) return;
    const std::optional<Bytes> payload = window_.take_next();
    if (!payload) return;
    Envelope message = Envelope::of(*payload);
    if (plan_.exchange) message.exchange = *plan_.exchange;
    if (plan_.routing_key) message.routing_key = *plan_.routing_key;
    destination->publish(message);
  }
}

void Bridge::settle() {
  Endpoint* source = source_.ready();
  if (!source) return;
  if (const Window::Settled settled = window_.take_settled(); settled.through_tag != 0) {
    source->acknowledge_through(settled.through_tag);
    source_.on_progress();
    status_.on_forwarded(settled.forwarded);
    if (remaining_) *remaining_ -= settled.forwarded;
  }
  source->hold_deliveries(phase_ == Phase::Running && !has_room());
}

bool Bridge::is_destination_blocked() const { return destination_.ready() && !destination_.ready()->blocked().empty(); }

bool Bridge::has_room() const {
  if (is_destination_blocked()) return false;
  const bool stalled = !destination_.ready() || destination_in_doubt_ || refusal_delay_ > 0s;
  return window_.bytes() < (stalled ? stalled_window_max_bytes : window_max_bytes);
}

// A consumer starts only when there is somewhere to send to. It then stays through the destination's outages.
void Bridge::steer_consumer() {
  Endpoint* source = source_.ready();
  if (!source) return;
  const bool needed = wanted_ && takes_deliveries();
  const auto become = [this](Consumer state) {
    return [this, state] {
      consumer_ = state;
      advance_.request();
    };
  };
  if (needed && consumer_ == Consumer::None && destination_.ready() && !is_destination_blocked()) {
    consumer_ = Consumer::Starting;
    subscription_.prefetch = plan_.flow.prefetch;
    if (remaining_ && *remaining_ < (plan_.flow.prefetch > 0 ? plan_.flow.prefetch : UINT16_MAX)) {
      subscription_.prefetch = static_cast<std::uint16_t>(*remaining_);
    }
    source->consume(subscription_, become(Consumer::Active));
  } else if (!needed && consumer_ == Consumer::Active) {
    consumer_ = Consumer::Cancelling;
    source->cancel(subscription_.tag, become(Consumer::None));
  }
}

void Bridge::stop(StopCause cause, Task done) {
  if (phase_ == Phase::Stopped) return done();
  on_stopped_.push_back(std::move(done));
  if (phase_ != Phase::Running) return;
  phase_ = Phase::Draining;
  stop_cause_ = cause;
  stop_timer_.start(drain_limit, [this] { close_ends(); });
  advance_.request();
}

void Bridge::close_ends() {
  phase_ = Phase::Closing;
  destination_.close([this] { on_end_closed(); });
  const Task close_source = [this] {
    stop_timer_.cancel();
    source_.close([this] { on_end_closed(); });
    on_source_lost();
  };
  Endpoint* source = source_.ready();
  if (stop_cause_ != StopCause::Removed || !source) return close_source();
  stop_timer_.start(clean_up_limit, close_source);
  clean_up(*source, close_source);
}

void Bridge::on_end_closed() {
  if (--open_ends_ > 0) return;
  phase_ = Phase::Stopped;
  for (const Task& done : std::exchange(on_stopped_, {})) done();
}

Report Bridge::report() {
  Report report = status_.report();
  report.source_uri = source_.uri().shown;
  report.destination_uri = destination_.uri().shown;
  report.pending = window_.size();
  report.remaining = remaining_;
  if (!obstacle_.empty()) {
    report.blocked = obstacle_;
  } else if (is_destination_blocked()) {
    report.blocked = "the destination is blocked: " + destination_.ready()->blocked();
  } else if (refusal_delay_ > 0s) {
    report.blocked = "the destination refuses messages";
  }
  return report;
}

}  // namespace warren::server::bridges
