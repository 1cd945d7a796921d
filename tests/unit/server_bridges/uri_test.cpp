#include "server/amqp/client/uri.hpp"

#include <doctest/doctest.h>

namespace warren::server::amqp {

TEST_CASE("a URI's parts are decoded, and what is shown of it has no secret") {
  const auto uri = Uri::parse("amqps://b%C3%B6:p%40ss+@[::1]:5680/a%2Fb?heartbeat=3&cacertfile=/ca.pem&password=x");
  REQUIRE(uri);
  CHECK(uri->address == Address{"::1", 5680});
  CHECK(uri->user == "bö");
  CHECK(uri->password == "p@ss+");
  CHECK(uri->vhost == "a/b");
  CHECK(uri->heartbeat == 3s);
  CHECK(uri->tls->authority_file == "/ca.pem");
  CHECK(uri->shown == "amqps://[::1]:5680/a%2Fb");
}

TEST_CASE("a URI without a host is this cluster, and a lone slash is not the vhost /") {
  CHECK(Uri::parse("amqp://")->is_local());
  CHECK_FALSE(Uri::parse("amqp://")->vhost);
  CHECK(Uri::parse("amqp://ann@/shop")->is_local());
  CHECK(Uri::parse("amqp:///%2f")->vhost == "/");
  CHECK(Uri::parse("amqp://east/")->vhost == "");
  CHECK(Uri::parse("amqps://east")->address.port == 5671);
}

TEST_CASE("a URI whose password was not escaped is refused, without a trace of it") {
  for (const char* text : {"amqp://ann:12/secret@east", "amqp://ann:12?secret@east", "amqp://ann:12#secret@east",
                           "amqp://ann:sec ret@east", "amqp://ann:a@secret@east", "http://ann:secret@east", "secret",
                           "amqp://ann:secret@east:70000", "amqp://east?heartbeat=secret"}) {
    CAPTURE(text);
    const auto uri = Uri::parse(text);
    REQUIRE_FALSE(uri);
    CHECK(uri.error().message.find("secret") == std::string::npos);
  }
}

}  // namespace warren::server::amqp
