// One event loop on virtual time with a real catalog, and clients that speak to it frame by frame.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <list>

#include "server/access/authenticator.hpp"
#include "server/amqp/accept.hpp"
#include "server/amqp/codec/basic_methods.hpp"
#include "server/amqp/codec/connection_methods.hpp"
#include "server/amqp/codec/topology_methods.hpp"
#include "server/queue/taps.hpp"
#include "server/session/client_counter.hpp"
#include "server/session/registry.hpp"
#include "tests/support/virtual_network.hpp"
#include "tests/unit/server_amqp/fakes.hpp"

namespace warren::server::amqp {

class Peer final : public StreamHandler {
 public:
  explicit Peer(test::VirtualTime& time) : time_(time) {}

  template <class Method>
  void write(std::uint16_t channel, Method method) {
    put_method(stream->outbox(), channel, std::move(method));
    stream->flush();
  }
  template <class Method>
  void send(std::uint16_t channel, Method method) {
    write(channel, std::move(method));
    time_.run_for(10ms);
  }
  void publish(int count, std::size_t body_bytes = 1) {
    const std::string body(body_bytes, 'x');
    for (; count > 0; --count) {
      write(1, BasicPublish{.routing_key = "q"});
      put_content(stream->outbox(), 1, {"\0\0", 2}, body, frame_min_bytes);
    }
    time_.run_for(200ms);
  }

  void write_unroutable(bool mandatory) {
    write(1, BasicPublish{.routing_key = "nowhere", .mandatory = mandatory});
    put_content(stream->outbox(), 1, {"\0\0", 2}, "x", frame_min_bytes);
  }

  // The methods that have arrived since the last call.
  std::vector<MethodId> take_methods() {
    std::vector<MethodId> ids;
    for (const std::string& method : std::exchange(methods_, {})) ids.push_back(method_of(method));
    return ids;
  }

  template <class Method>
  std::ptrdiff_t count() const {
    return std::ranges::count(methods_, Method::id, method_of);
  }
  template <class Method>
  Method last() const {
    const auto found = std::ranges::find(methods_.rbegin(), methods_.rend(), Method::id, method_of);
    REQUIRE(found != methods_.rend());
    return parse_method<Method>(*found).value_or(Method{});
  }

  StreamPtr stream;
  bool closed = false;

 private:
  std::size_t on_bytes(std::string_view bytes) override {
    std::size_t used = 0;
    for (Frame frame; parse_frame(bytes.substr(used), 1 << 20, frame) == FrameStatus::Complete; used += frame.size()) {
      if (frame.type == FrameType::Method) methods_.emplace_back(frame.payload);
    }
    return used;
  }
  void on_closed(std::error_code) override { closed = true; }

  test::VirtualTime& time_;
  std::vector<std::string> methods_;
};

struct Rig {
  explicit Rig(const session::Settings& settings = {})
      : sessions({executor, gateway, metadata, authenticator, consensus, client_counter, taps, 1000}, settings, 0, 1) {
    apply(Seed{"guest", hash_password("guest", hashing, salt)});
    apply(DeclareQueue{.vhost = "/", .name = "q"});
    listener = *network.host("n1").listen(
        executor, {"n1", 5672}, [this](StreamPtr stream) { accept(sessions, amqp_settings, std::move(stream)); });
  }

  void apply(Command command) {
    metadata.submit(std::move(command), {}, executor, [](const Result<Outcome>& outcome) { CHECK(outcome); });
  }

  Peer& dial() {
    Peer& peer = peers.emplace_back(time);
    network.host("client").connect(executor, {"n1", 5672}, 1s, [&peer](StreamPtr stream, std::error_code) {
      peer.stream = std::move(stream);
      peer.stream->start(peer);
    });
    time.run_for(10ms);
    return peer;
  }

  Peer& greet() {
    Peer& peer = dial();
    peer.stream->outbox().append(protocol_header);
    peer.stream->flush();
    time.run_for(10ms);
    return peer;
  }

  enum class Hearing { Alarms, Deaf };

  // With channel 1 open.
  Peer& connect(std::uint16_t heartbeat_seconds = 0, std::string_view product = "test",
                Hearing hearing = Hearing::Alarms) {
    Peer& peer = greet();
    const FieldTable properties{
        {"product", FieldValue::text(product)},
        {"capabilities", FieldValue::table({{"connection.blocked", FieldValue::boolean(hearing == Hearing::Alarms)}})}};
    peer.send(0, ConnectionStartOk{properties, "PLAIN", {{"\0guest\0guest", 12}}});
    peer.send(0, ConnectionTuneOk{16, 131072, heartbeat_seconds});
    peer.send(0, ConnectionOpen{"/"});
    peer.send(1, ChannelOpen{});
    REQUIRE(peer.count<ChannelOpenOk>() == 1);
    return peer;
  }

  static std::string salt(std::size_t bytes) { return std::string(bytes, 's'); }
  static constexpr HashSettings hashing{HashAlgorithm::Sha256};

  test::VirtualTime time;
  test::VirtualNetwork network{time};
  test::VirtualExecutor executor{time};
  Metadata metadata{1};
  test::LoneConsensus consensus{metadata};
  test::NoRpc rpc;
  test::ManualGateway gateway{executor};
  Authenticator authenticator{metadata, executor, hashing, salt};
  session::ClientCounter client_counter{rpc, consensus, executor};
  Taps taps{executor, metadata};
  const Settings amqp_settings;
  session::Registry sessions;
  std::unique_ptr<Listener> listener;
  std::list<Peer> peers;
};

}  // namespace warren::server::amqp
