#include <doctest/doctest.h>

#include <future>
#include <memory>

#include "base/io/event_loop.hpp"
#include "base/io/resolver.hpp"
#include "base/io/tcp_network.hpp"

namespace warren {
namespace {

// Connects to a loopback listener by a name whose look-up ends only when `answer_after` has passed.
std::error_code connect_by_slow_name(Duration timeout, Duration lookup_limit, Duration answer_after) {
  std::promise<void> answer;
  const auto look_up = [answered = answer.get_future().share()](const std::string&) {
    answered.wait();
    return resolve_now("127.0.0.1");
  };
  TcpNetwork network({.lookup_limit = lookup_limit}, std::make_shared<Resolver>(look_up));
  std::promise<std::error_code> outcome;
  EventLoop loop("test");
  std::unique_ptr<Listener> listener;
  loop.post([&] {
    listener = *network.listen(loop, {"127.0.0.1", 0}, [](const StreamPtr&) {});
    network.connect(loop, {"slow", TcpNetwork::port_of(*listener)}, timeout,
                    [&](const StreamPtr&, std::error_code failure) { outcome.set_value(failure); });
    loop.start_timer(loop.now() + answer_after, [&] { answer.set_value(); });
  });
  const std::error_code failure = outcome.get_future().get();
  loop.stop();
  return failure;
}

TEST_CASE("a name that takes longer to look up than a connection may take still connects") {
  CHECK(connect_by_slow_name(1s, 60s, 1100ms) == std::error_code());
}

TEST_CASE("a look-up that hangs ends the attempt at its own limit") {
  CHECK(connect_by_slow_name(1h, 10ms, 1h) == std::errc::timed_out);
}

}  // namespace
}  // namespace warren
