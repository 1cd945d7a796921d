#include "web/http/server.hpp"

#include <doctest/doctest.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "tests/support/virtual_network.hpp"

namespace warren::web {
namespace {

// Answers with the method, the target and the body. It admits large bodies at /open and short chunked ones at
// /login, and counts up to `pieces` at /count.
struct EchoHandler final : HttpHandler {
  explicit EchoHandler(Executor& home) : executor(home) {}

  void admit(HttpRequest head, std::function<void(Admission)> done) override {
    Admission admission{.short_body_only = head.target == "/login"};
    if (head.target != "/open" && head.target != "/login") admission.refusal = HttpResponse{.status = 401};
    executor.post([=] { done(admission); });
  }
  void handle(HttpRequest request, std::function<void(HttpResponse)> done) override {
    seen.push_back(request);
    if (request.target == "/count") {
      const auto rest = [this](std::string& out) {
        if (++pieces_made == failing_piece) throw std::runtime_error("no more");
        out = std::to_string(pieces_made);
        return pieces_made < pieces;
      };
      return executor.post([=] { done({.body = "count:", .rest = rest}); });
    }
    executor.post([=] { done({.body = "<" + request.method + " " + request.target + " " + request.body + ">"}); });
  }

  Executor& executor;
  std::vector<HttpRequest> seen;
  int pieces = 3;
  int pieces_made = 0;
  int failing_piece = 0;
};

struct Visitor final : StreamHandler {
  std::size_t on_bytes(std::string_view bytes) override {
    received += bytes;
    return bytes.size();
  }
  void on_closed(std::error_code /*cause*/) override { closed = true; }

  bool got(std::string_view text) const { return received.find(text) != std::string::npos; }

  StreamPtr stream;
  std::string received;
  bool closed = false;
};

struct Site {
  Site() {
    const auto accept = [this](StreamPtr stream) { server.accept(std::move(stream)); };
    listener = *network.host("server").listen(executor, {"server", 80}, accept);
  }

  Visitor& visit(std::string_view bytes = "") {
    Visitor& visitor = *visitors.emplace_back(std::make_unique<Visitor>());
    network.host("client").connect(executor, {"server", 80}, 1s,
                                   [&](StreamPtr stream, std::error_code) { visitor.stream = std::move(stream); });
    REQUIRE(time.run_until([&] { return visitor.stream != nullptr; }));
    visitor.stream->start(visitor);
    send(visitor, bytes);
    return visitor;
  }
  void send(Visitor& visitor, std::string_view bytes) {
    if (visitor.closed) return;
    visitor.stream->outbox().append(bytes);
    visitor.stream->flush();
    time.run_for(20ms);
  }

  test::VirtualTime time;
  test::VirtualNetwork network{time};
  test::VirtualExecutor executor{time};
  EchoHandler echo{executor};
  HttpServer server{
      executor, echo, {.connections = 4, .header_bytes = 512, .unchecked_body_bytes = 16, .body_bytes = 64}};
  std::unique_ptr<Listener> listener;
  std::vector<std::unique_ptr<Visitor>> visitors;
};

const std::string put_request = "PUT /a HTTP/1.1\r\nX-Reason: because\r\nContent-Length: 4\r\n\r\nlamp";

TEST_CASE_FIXTURE(Site, "a body of unknown length goes in chunks, and the next request waits for its end") {
  const Visitor& visitor = visit("GET /count HTTP/1.1\r\n\r\n" + put_request);
  CHECK(visitor.got("Transfer-Encoding: chunked"));
  CHECK(visitor.got("\r\n\r\n6\r\ncount:\r\n1\r\n1\r\n1\r\n2\r\n1\r\n3\r\n0\r\n\r\nHTTP/1.1 200"));
  CHECK(visitor.received.ends_with("<PUT /a lamp>"));
}

TEST_CASE_FIXTURE(Site, "for a client that knows no chunks it ends with the connection") {
  const Visitor& visitor = visit("GET /count HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  CHECK(visitor.received.ends_with("Connection: close\r\n\r\ncount:123"));
  CHECK(time.run_until([&] { return visitor.closed; }));
}

TEST_CASE_FIXTURE(Site, "one that fails part of the way does not look whole") {
  echo.failing_piece = 2;
  const Visitor& visitor = visit("GET /count HTTP/1.1\r\n\r\n");
  CHECK(time.run_until([&] { return visitor.closed; }));
  CHECK_FALSE(visitor.received.ends_with("0\r\n\r\n"));
}

TEST_CASE_FIXTURE(Site, "a request that arrives a byte at a time is answered once") {
  Visitor& visitor = visit();
  for (const char byte : put_request) send(visitor, {&byte, 1});

  REQUIRE(echo.seen.size() == 1);
  CHECK(echo.seen[0].header("x-reason") == "because");
  CHECK(visitor.received.starts_with("HTTP/1.1 200 OK\r\nDate: "));
  CHECK(visitor.received.substr(visitor.received.find(" GMT")) ==
        " GMT\r\nContent-Length: 13\r\nConnection: keep-alive\r\n\r\n<PUT /a lamp>");
  CHECK_FALSE(visitor.closed);
}

TEST_CASE_FIXTURE(Site, "pipelined requests are answered in order, and HEAD without a body") {
  const Visitor& visitor = visit(put_request + "HEAD /b HTTP/1.1\r\n\r\nGET /c HTTP/1.0\r\n\r\n");

  CHECK(visitor.got("<PUT /a lamp>HTTP/1.1 200 OK\r\n"));
  CHECK(visitor.got("\r\nContent-Length: 10\r\nConnection: keep-alive\r\n\r\nHTTP/1.1"));
  CHECK(visitor.received.ends_with("Connection: close\r\n\r\n<GET /c >"));
  CHECK(visitor.closed);
}

TEST_CASE_FIXTURE(Site, "a large or chunked body is asked for only once its head is admitted") {
  const std::string rest = " HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n";
  CHECK(visit("POST /shut" + rest).received.starts_with("HTTP/1.1 401"));
  CHECK(visit("POST /shut HTTP/1.1\r\nContent-Length: 17\r\n\r\n").received.starts_with("HTTP/1.1 401"));
  CHECK(echo.seen.empty());

  Visitor& admitted = visit("POST /open" + rest);
  CHECK(admitted.received == "HTTP/1.1 100 Continue\r\n\r\n");
  send(admitted, "3\r\ntwo\r\n6\r\n lamps\r\n0\r\n\r\n");
  CHECK(admitted.got("<POST /open two lamps>"));
}

TEST_CASE_FIXTURE(Site, "a chunked body that needs no login is read while it is short") {
  const std::string head = "POST /login HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  CHECK(visit(head + "4\r\nlamp\r\n0\r\n\r\n").got("<POST /login lamp>"));
  CHECK(visit(head + "9\r\ntwo lamps\r\n9\r\ntwo lamps\r\n0\r\n\r\n").got("The body is longer than 16 bytes."));
}

TEST_CASE_FIXTURE(Site, "what is malformed or too long is refused with its cause, and the connection closed") {
  const std::string chunked = "POST /open HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {std::string("AMQP\0\0\x09\x01", 8), "400"},
      {"PUT /a HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "400"},
      {"PUT /a HTTP/1.1\r\nContent-Length: 65\r\n\r\n", "413"},
      {chunked + "41\r\n" + std::string(65, 'x') + "\r\n", "413"},
      {"GET /a HTTP/1.1\r\nX: " + std::string(600, 'x'), "431"},
      {chunked + "1;" + std::string(600, 'x'), "431"},
  };
  for (const auto& each : cases) {
    CAPTURE(each.first);
    const Visitor& visitor = visit(each.first);
    CHECK(visitor.received.starts_with("HTTP/1.1 " + each.second));
    CHECK(visitor.got(R"("reason":)"));
    CHECK(visitor.closed);
  }
  CHECK(echo.seen.empty());
}

TEST_CASE_FIXTURE(Site, "trickling a header buys no time, and an idle connection is closed in the end") {
  const Visitor& idle = visit();
  Visitor& slow = visit("GET /a HTTP/1.1\r\nX: ");
  for (int second = 0; second < 11; ++second) {
    time.run_for(1s);
    send(slow, "x");
  }
  CHECK(slow.received.starts_with("HTTP/1.1 408"));
  CHECK_FALSE(idle.closed);

  time.run_for(70s);
  CHECK(idle.closed);
}

TEST_CASE_FIXTURE(Site, "idle connections cannot shut a newcomer out") {
  for (int i = 0; i < 4; ++i) visit();

  CHECK(visit(put_request).got("<PUT /a lamp>"));
  CHECK(visitors[0]->closed);
  CHECK_FALSE(visitors[1]->closed);
}

TEST_CASE_FIXTURE(Site, "a damaged request is answered or closed, and others are served as before") {
  Random random(7);
  for (int round = 0; round < 300; ++round) {
    std::string bytes = put_request;
    for (int i = 0; i < 2; ++i) bytes[random.below(bytes.size())] = static_cast<char>(random.next());
    const Visitor& visitor = visit(bytes);
    REQUIRE(time.run_until([&] { return visitor.closed || !visitor.received.empty(); }, 130s));
  }
  CHECK(visit(put_request).got("<PUT /a lamp>"));
}

}  // namespace
}  // namespace warren::web
