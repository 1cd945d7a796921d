#include "server/bridges/endpoints/reconnector.hpp"

#include <algorithm>

namespace warren::server::bridges {
namespace {

constexpr Duration first_reconnect_delay = 100ms;

// A broker that is blocked or frozen does not answer a close.
constexpr Duration close_limit = 1s;

// An endpoint that has lasted this long has proved itself, even without a message.
constexpr Duration proof_period = 30s;

}  // namespace

Reconnector::Reconnector(const Context& context, Setup setup)
    : context_(context), setup_(std::move(setup)), timer_(context.executor) {
  setup_.options.uri = setup_.uris.front();
}

void Reconnector::connect() {
  state_ = State::Connecting;
  attempt_ = std::make_unique<Lifetime>();
  setup_.options.uri = setup_.uris[attempts_++ % setup_.uris.size()];
  EndpointEvents events = setup_.events;
  events.on_failure = [this](const Error& error) { fail(error); };
  endpoint_ =
      (uri().is_local() ? make_local_endpoint : make_remote_endpoint)(context_, setup_.options, std::move(events));

  const auto on_prepared = [this](const Result<>& prepared) {
    if (state_ != State::Connecting) return;
    if (!prepared) return fail(prepared.error());
    state_ = State::Ready;
    ready_since_ = context_.executor.now();
    setup_.events.on_batch();
  };
  endpoint_->open([this, on_prepared] { setup_.prepare(*endpoint_, attempt_->guard(on_prepared)); });
}

void Reconnector::fail(const Error& error) {
  if (state_ != State::Connecting && state_ != State::Ready) return;
  if (state_ == State::Ready && context_.executor.now() - ready_since_ >= proof_period) failures_ = 0;
  ++failures_;
  close_endpoint();
  setup_.events.on_failure(error);
}

void Reconnector::close(Task done) {
  on_closed_ = std::move(done);
  if (state_ == State::Idle) {
    timer_.start(0s, on_closed_);
  } else if (state_ != State::Closing) {
    close_endpoint();
  }
}

// The next attempt waits for this, so that the broker has requeued the old connection's messages before it delivers to
// the new one.
void Reconnector::close_endpoint() {
  state_ = State::Closing;
  timer_.start(close_limit, [this] { on_endpoint_closed(); });
  endpoint_->close(attempt_->guard([this] { on_endpoint_closed(); }));
}

void Reconnector::on_endpoint_closed() {
  state_ = State::Idle;
  attempt_.reset();
  endpoint_.reset();
  timer_.cancel();
  if (on_closed_) return timer_.start(0s, on_closed_);
  if (has_given_up()) return;

  const std::size_t rounds = failures_ / setup_.uris.size();
  const Duration backed_off = first_reconnect_delay * (std::int64_t{1} << std::min<std::size_t>(rounds, 24)) / 2;
  timer_.start(has_untried() ? Duration(0) : std::min(backed_off, setup_.longest_delay), [this] { connect(); });
}

}  // namespace warren::server::bridges
