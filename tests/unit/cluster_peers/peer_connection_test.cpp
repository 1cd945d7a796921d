#include "cluster/peers/peer_connection.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "base/log.hpp"
#include "tests/support/virtual_network.hpp"

namespace warren::cluster {
namespace {

using Side = Handshake::Side;

struct NumberedPayload {
  Bytes bytes;
  std::uint64_t number = 0;

  void fields(auto& visit) {
    visit(bytes);
    visit.added(level_2, "number", number);
  }
};

struct ConnectionEnd final : PeerConnectionOwner {
  ConnectionEnd(const std::string& name, std::uint64_t id)
      : credentials{{ClusterId(1), NodeId(id), BootId(id), name, {"0.0.0.0", 1}}, "burrow", Random(id)} {}

  void on_open(PeerConnection& opening) override {
    opened = true;
    opening.accept_pieces(table);
  }
  void on_frame(PeerConnection& receiving, Bytes frame) override {
    const std::vector<wire::Borrowed> apart = receiving.take_payloads();
    if (apart.empty()) {
      frames.emplace_back(frame.view());
      return;
    }
    NumberedPayload payload;
    REQUIRE(wire::Reader(frame, apart).read_all(payload));
    frames.push_back(wire::encode(payload, level_2));
    payloads.push_back(payload.bytes);
  }
  void on_end(PeerConnection& ending) override {
    ended = true;
    refusal = ending.refusal().value_or(Refusal{}).text;
    connection.reset();
  }

  Credentials credentials;
  PayloadTable table;
  std::unique_ptr<PeerConnection> connection;
  std::vector<std::string> frames;
  std::vector<Bytes> payloads;
  std::string refusal;
  bool opened = false;
  bool ended = false;
};

struct ConnectedPair {
  std::size_t piece_bytes = 4096;

  ConnectedPair() {
    listener = *network.host("b").listen(executor, {"b", 1}, [this](StreamPtr stream) {
      b.connection = std::make_unique<PeerConnection>(executor, std::move(stream), b, b.credentials, Side::Acceptor);
    });
  }

  StreamPtr dial() {
    StreamPtr dialled;
    network.host("a").connect(executor, {"b", 1}, 1s,
                              [&](StreamPtr stream, std::error_code) { dialled = std::move(stream); });
    REQUIRE(time.run_until([&] { return dialled != nullptr; }));
    return dialled;
  }
  StreamPtr connect() {
    StreamPtr stream = dial();
    a.connection = std::make_unique<PeerConnection>(executor, stream, a, a.credentials, Side::Dialler);
    time.run_for(20ms);
    return stream;
  }
  // Returns the frame that the other end should get.
  std::string send_in_lane(std::uint64_t lane, std::size_t payload_bytes) {
    return send_in_lane(lane, Bytes::copy_of(std::string(payload_bytes, static_cast<char>('a' + lane))));
  }
  std::string send_in_lane(std::uint64_t lane, const Bytes& bytes) {
    const NumberedPayload payload{bytes, ++payloads_sent};
    a.connection->send(Lane(lane), piece_bytes, a.table, [&](wire::Writer& out) { out(payload); });
    return wire::encode(payload, level_2);
  }
  void send_bytes(const StreamPtr& stream, std::string_view bytes) {
    stream->outbox().append(bytes);
    stream->flush();
    time.run_for(20ms);
  }

  test::VirtualTime time;
  test::VirtualNetwork network{time, 1, {.split_one_in = 1}};
  test::VirtualExecutor executor{time};
  ConnectionEnd a{"a", 1};
  ConnectionEnd b{"b", 2};
  std::unique_ptr<Listener> listener;
  std::uint64_t payloads_sent = 0;
};

}  // namespace

TEST_CASE_FIXTURE(ConnectedPair, "two nodes with one secret learn who the other is, and exchange frames") {
  connect();
  REQUIRE((a.opened && b.opened));
  CHECK(a.connection->peer().identity.name == "b");
  CHECK(b.connection->peer().identity.address == Address{"a", 1});

  a.connection->send([](wire::Writer& out) { out('h', 'i'); });
  a.connection->send([](wire::Writer&) {});
  time.run_for(20ms);
  CHECK(b.frames == std::vector<std::string>{"hi", ""});
}

TEST_CASE_FIXTURE(ConnectedPair, "both ends of a mismatch are told its cause") {
  std::string cause;
  SUBCASE("the secret") {
    a.credentials.secret = "hutch";
    cause = "has a different cluster secret";
  }
  SUBCASE("the cluster") {
    a.credentials.identity.cluster = ClusterId(2);
    cause = "belongs to another cluster";
  }
  SUBCASE("a copied data directory") {
    a.credentials.identity.node = b.credentials.identity.node;
    cause = "runs on a copy of this node's data directory";
  }
  connect();

  CHECK_FALSE((a.opened || b.opened));
  CHECK(a.refusal.starts_with("node b " + cause));
  CHECK(b.refusal.starts_with("node a " + cause));
}

TEST_CASE_FIXTURE(ConnectedPair, "a newer format is refused before anything else is read") {
  send_bytes(dial(), wire::encode("WARREN" + wire::encode(std::uint16_t{3}) + "who knows what"));
  CHECK(b.refusal == "the node at a speaks cluster format 3, and this one only 2: upgrade this node");
}

TEST_CASE_FIXTURE(ConnectedPair, "a client that dials the cluster port by mistake is hung up on") {
  const StreamPtr stream = dial();
  SUBCASE("AMQP") { send_bytes(stream, std::string_view("AMQP\0\0\x09\x01", 8)); }
  SUBCASE("HTTP") { send_bytes(stream, "GET / HTTP/1.1\r\n\r\n"); }
  SUBCASE("half a hello") { send_bytes(stream, wire::encode("WARREN" + wire::encode(highest_level.value()) + "ab")); }
  SUBCASE("silence") { time.run_for(4s); }
  CHECK(b.ended);
  CHECK_FALSE(b.opened);
}

TEST_CASE_FIXTURE(ConnectedPair, "a frame past the bound ends the connection") {
  send_bytes(connect(), wire::encode(static_cast<std::uint32_t>(PeerConnection::max_frame_bytes + 1)));
  CHECK((b.opened && b.ended));
}

TEST_CASE_FIXTURE(ConnectedPair, "smaller frames overtake a large one, except in its own lane") {
  const StreamPtr stream = connect();

  const std::string large = send_in_lane(1, 1'000'000);
  const std::string behind_it = send_in_lane(1, 10);
  const std::string medium = send_in_lane(2, 50'000);
  const std::string small = send_in_lane(3, 10);

  CHECK(stream->unsent_bytes() < 2 * piece_bytes);
  CHECK(a.connection->unsent_bytes() > 1'050'000);
  REQUIRE(time.run_until([&] { return b.frames.size() == 4; }));
  CHECK((b.frames == std::vector{small, medium, large, behind_it}));
  CHECK(a.connection->unsent_bytes() == 0);
}

TEST_CASE_FIXTURE(ConnectedPair, "ever smaller frames in many lanes all arrive whole") {
  connect();
  std::vector<std::string> sent;
  for (std::uint64_t lane = 0; lane < 3 * most_unfinished_payloads; ++lane) {
    sent.push_back(send_in_lane(lane, (200 - 4 * lane) * piece_bytes));
    for (int i = 0; i < 2; ++i) sent.push_back(send_in_lane(1000, piece_bytes - 1));  // Each lets a piece out.
  }

  REQUIRE(time.run_until([&] { return b.frames.size() == sent.size(); }));
  std::ranges::sort(sent);
  std::ranges::sort(b.frames);
  CHECK((b.frames == sent));
}

TEST_CASE_FIXTURE(ConnectedPair, "a payload that many frames have crosses once, and again if it comes again later") {
  connect();
  const Bytes body = Bytes::copy_of(std::string(100'000, 'x'));

  for (std::size_t round = 1; round <= 2; ++round) {
    for (std::uint64_t lane = 0; lane < 50; ++lane) send_in_lane(lane, body);
    REQUIRE(time.run_until([&] { return b.payloads.size() == 50 * round; }));
    CHECK(network.bytes_sent("a", "b") / body.size() == round);
  }

  CHECK(std::ranges::count(b.payloads, body) == 100);
  CHECK(std::ranges::count(b.payloads, b.payloads.front().data(), &Bytes::data) == 50);
}

TEST_CASE_FIXTURE(ConnectedPair, "a payload that is smaller than a piece is not copied for each of many frames") {
  piece_bytes = 100'000;
  connect();
  const Bytes body = Bytes::copy_of(std::string(60'000, 'x'));
  std::vector<std::string> sent;
  sent.reserve(100);
  for (std::uint64_t lane = 0; lane < 100; ++lane) sent.push_back(send_in_lane(lane, body));

  REQUIRE(time.run_until([&] { return b.frames.size() == sent.size(); }));
  CHECK(network.bytes_sent("a", "b") < 4 * body.size());
  CHECK(std::ranges::is_permutation(b.frames, sent));
}

TEST_CASE("a payload that crosses on two connections at once has one number, and is kept once") {
  PayloadTable sender;
  const Bytes body = Bytes::copy_of("0123456789");
  const auto first_sent = sender.outgoing(body);
  const PayloadNumber number = first_sent->number;
  CHECK(sender.outgoing(body)->number == number);
  CHECK(sender.outgoing(Bytes::copy_of("0123456789"))->number != number);

  PayloadTable receiver;
  const auto first = receiver.incoming(BootId(1), number, body.size());
  const auto second = receiver.incoming(BootId(1), number, body.size());
  CHECK(first == second);
  CHECK(receiver.incoming(BootId(2), number, body.size()) != first);
  first->fill(0, "0123");
  second->fill(0, "01");
  second->fill(2, "23456");
  first->fill(4, "456789");
  second->fill(7, "789");
  CHECK(first->bytes().view() == "0123456789");
}

TEST_CASE_FIXTURE(ConnectedPair, "a piece or a use that does not fit its payload ends the connection") {
  log::set_level(log::Level::Off);
  using Kind = PieceHeader::Kind;
  const auto piece = [](std::uint64_t payload, std::uint32_t length, std::uint32_t size) {
    const PieceHeader header{PieceHeader::flag | length, Kind::Piece, PayloadNumber(payload), size};
    return wire::encode(header) + std::string(length, '.');
  };
  const auto use = [](std::uint64_t payload) {
    return wire::encode(PieceHeader{.kind = Kind::LastUse, .payload = PayloadNumber(payload)});
  };
  std::string bytes = piece(0, 6, 10);
  SUBCASE("it is too long") { bytes += piece(0, 5, 10); }
  SUBCASE("it is empty") { bytes += piece(0, 0, 10); }
  SUBCASE("the payload has changed its size") { bytes += piece(0, 1, 7); }
  SUBCASE("the payload is past the bound") { bytes += piece(1, 1, PeerConnection::max_frame_bytes + 1); }
  SUBCASE("too many payloads are unfinished") {
    for (std::uint64_t payload = 1; payload <= most_unfinished_payloads; ++payload) bytes += piece(payload, 1, 10);
  }
  SUBCASE("an unfinished payload is used") { bytes += use(0); }
  SUBCASE("a payload is used after its last use") { bytes += piece(1, 3, 3) + use(1) + use(1); }

  send_bytes(connect(), bytes + piece(0, 4, 10));
  time.run_for(1s);

  CHECK(b.ended);
  CHECK(b.frames.empty());
}

TEST_CASE_FIXTURE(ConnectedPair, "a proof is good for one connection and one direction") {
  Handshake dialler(Side::Dialler, a.credentials, {}, {});
  Handshake acceptor(Side::Acceptor, b.credentials, {}, {});
  Handshake later(Side::Acceptor, b.credentials, {}, {});
  acceptor.receive(dialler.own_hello());
  later.receive(dialler.own_hello());
  const std::string proof = dialler.receive(acceptor.own_hello()).reply.value_or("");

  CHECK_FALSE(acceptor.receive(proof).refusal);
  CHECK(later.receive(proof).reply == "");
  CHECK_FALSE(later.complete());
  CHECK(dialler.receive(proof).refusal);
}

}  // namespace warren::cluster
