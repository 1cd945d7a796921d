#include "base/io/tcp_network.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "base/io/event_loop.hpp"
#include "base/random.hpp"

namespace warren {
namespace {

// Takes whole frames of `frame_bytes`, as a protocol would.
struct End final : StreamHandler {
  std::size_t on_bytes(std::string_view bytes) override {
    const std::size_t used = std::min(bytes.size() / frame_bytes, frames_at_once) * frame_bytes;
    received += bytes.substr(0, used);
    if (after_bytes) std::exchange(after_bytes, nullptr)();
    return used;
  }
  void on_drained() override { drained = true; }
  void on_closed(std::error_code cause) override {
    closed = cause;
    stream.reset();
  }
  void send(std::string_view bytes) const {
    stream->outbox().append(bytes);
    stream->flush();
  }

  StreamPtr stream;
  std::size_t frame_bytes = 1;
  std::size_t frames_at_once = SIZE_MAX;
  Task after_bytes;
  std::string received;
  bool drained = false;
  std::optional<std::error_code> closed;
};

bool eventually(EventLoop& loop, const std::function<bool()>& condition) {
  bool met = false;
  for (const TimePoint limit = loop.now() + 60s; !met && loop.now() < limit; std::this_thread::sleep_for(1ms)) {
    loop.run_and_wait([&] { met = condition(); });
  }
  return met;
}

std::string noise(std::size_t size) {
  Random random(size);
  std::string bytes(size, '\0');
  for (std::size_t i = 0; i < size; i += 97) bytes[i] = static_cast<char>(random.next());
  return bytes;
}

struct Connected {
  Connected() {
    loop.run_and_wait([this] {
      listener =
          *network.listen(loop, {"127.0.0.1", 0}, [this](StreamPtr stream) { adopt(server, std::move(stream)); });
      address = {"localhost", TcpNetwork::port_of(*listener)};
      network.connect(loop, address, 60s,
                      [this](StreamPtr stream, std::error_code) { adopt(client, std::move(stream)); });
    });
    REQUIRE(eventually(loop, [this] { return client.stream && server.stream; }));
  }
  ~Connected() {
    loop.stop();
    other_loop.stop();
  }
  static void adopt(End& end, StreamPtr stream) {
    end.stream = std::move(stream);
    end.stream->start(end);
  }

  EventLoop loop{"test"};
  EventLoop other_loop{"other"};
  TcpNetwork network;
  std::unique_ptr<Listener> listener;
  Address address;
  End client;
  End server;
};

TEST_CASE_FIXTURE(Connected, "frames of any size arrive whole and in order") {
  for (const std::size_t frame_bytes : {7, 5'000, 100'000, 3'000'000}) {
    const std::string sent = noise(6'000'000 / frame_bytes * frame_bytes);
    loop.run_and_wait([&] {
      server.frame_bytes = frame_bytes;
      server.received.clear();
      client.drained = false;
      client.send(sent);
    });
    CHECK(eventually(loop, [&] { return server.received == sent && client.drained; }));
  }
}

TEST_CASE_FIXTURE(Connected, "a stream gives its outbox's memory back after a burst") {
  loop.run_and_wait([&] { client.send(noise(1'000'000)); });
  CHECK(eventually(loop, [&] { return client.stream->outbox().capacity() == 0; }));
}

TEST_CASE_FIXTURE(Connected, "resuming offers what a pause left unused, before the end") {
  loop.run_and_wait([&] {
    server.frames_at_once = 1;
    server.after_bytes = [&] {
      server.stream->pause_reading();
      loop.start_timer(loop.now() + 5ms, [&] { server.stream->resume_reading(); });
    };
    client.send("ab");
    client.stream->finish();
  });
  REQUIRE(eventually(loop, [&] { return server.closed && client.closed; }));
  CHECK(server.received == "ab");
  CHECK(server.closed == std::error_code());
}

TEST_CASE_FIXTURE(Connected, "a paused stream notices that its peer has gone") {
  loop.run_and_wait([&] {
    server.stream->pause_reading();
    client.stream.reset();
  });
  CHECK(eventually(loop, [&] { return server.closed.has_value(); }));
}

TEST_CASE_FIXTURE(Connected, "finishing delivers the last bytes although input is unread") {
  const std::string farewell = noise(2'000'000);
  loop.run_and_wait([&] {
    server.stream->pause_reading();
    client.send(noise(2'000'000));
    server.send(farewell);
    server.stream->finish();
  });
  REQUIRE(eventually(loop, [&] { return client.closed && server.closed; }));
  CHECK(client.received == farewell);
}

TEST_CASE_FIXTURE(Connected, "a moved stream keeps its unread and unsent bytes") {
  End successor;
  loop.run_and_wait([&] {
    server.frames_at_once = 5;
    server.after_bytes = [&] {
      server.stream->pause_reading();
      loop.post([&] {
        server.send("welcome");
        server.stream->move_to(other_loop);
        other_loop.post([&, stream = std::move(server.stream)] { adopt(successor, stream); });
      });
    };
    client.send("hello, world");
  });
  CHECK(eventually(other_loop, [&] { return successor.received == ", world"; }));
  CHECK(eventually(loop, [&] { return client.received == "welcome"; }));
  other_loop.stop();
}

TEST_CASE_FIXTURE(Connected, "a taken port and a closed one are reported with their causes") {
  std::error_code failure;
  loop.run_and_wait([&] {
    const auto second = network.listen(loop, address, [](const StreamPtr&) {});
    CHECK(second.error().message == "cannot listen on " + address.text() + ": Address already in use");
    listener.reset();
    address.host = "127.0.0.1";
    network.connect(loop, address, 60s, [&](const StreamPtr&, std::error_code cause) { failure = cause; });
  });
  CHECK(eventually(loop, [&] { return failure == std::errc::connection_refused; }));
}

}  // namespace
}  // namespace warren
