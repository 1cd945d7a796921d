#include "web/url.hpp"

#include <doctest/doctest.h>

#include <array>

#include "base/random.hpp"
#include "web/route.hpp"

namespace warren::web {
namespace {

using Segments = std::vector<std::string>;

TEST_CASE("a path is split before it is decoded, and decoded once") {
  const auto target = parse_target("/api/queues/%2f/a+b%2520c/?name=x+y%26&page=2&bare");
  REQUIRE(target);
  CHECK(target->segments == Segments{"api", "queues", "/", "a+b%20c"});
  CHECK(target->query == Parameters{{"name", "x y&"}, {"page", "2"}, {"bare", ""}});
}

TEST_CASE("a stray percent sign is refused") {
  for (const char* target : {"/100%", "/%4", "/%zz", "/%-1", "/a?b=%", "no-slash"}) CHECK_FALSE(parse_target(target));
}

TEST_CASE("what a client should have escaped is taken as it is") {
  Random random(5);
  for (int round = 0; round < 2000; ++round) {
    std::string name(1 + random.below(6), ' ');
    for (char& byte : name)
      byte = random.one_in(2) ? "{}|[]#:@\"^ ."[random.below(12)] : static_cast<char>(random.next());
    if (name.find_first_of("%/?&=+") != std::string::npos) continue;
    const auto target = parse_target("/api/" + name + "//%41" + name + "?" + name + "=" + name + "%20&z=1");
    REQUIRE(target);
    CHECK(target->segments == Segments{"api", name, "", "A" + name});
    CHECK(target->query == Parameters{{name, name + " "}, {"z", "1"}});
  }
  CHECK(parse_target("//api/..")->segments == Segments{"", "api", ".."});
}

TEST_CASE("any bytes survive as one segment") {
  Random random(3);
  for (int round = 0; round < 500; ++round) {
    std::string name(1 + random.below(12), ' ');
    for (char& byte : name) byte = static_cast<char>(random.next());
    CHECK(parse_target("/" + percent_encode(name))->segments == Segments{name});
  }
}

TEST_CASE("a literal segment wins over a placeholder, but only for its own method") {
  constexpr std::array routes = {Route{Method::Get, "/users/{user}"}, Route{Method::Put, "/users/{user}"},
                                 Route{Method::Get, "/users/idle"}, Route{Method::Get, "/x/{exchange}/y"}};

  CHECK(find_route(routes, "GET", {"users", "idle"}).route == &routes[2]);
  CHECK(find_route(routes, "HEAD", {"users", "ann"}).route == &routes[0]);
  CHECK(find_route(routes, "PUT", {"users", "idle"}).values == Parameters{{"user", "idle"}});
  CHECK(find_route(routes, "GET", {"x", "amq.default", "y"}).values == Parameters{{"exchange", ""}});
  CHECK(find_route(routes, "GET", {"users", ""}).methods.empty());

  const RouteMatch wrong_method = find_route(routes, "POST", {"users", "ann"});
  CHECK(wrong_method.route == nullptr);
  CHECK(wrong_method.methods == std::set{Method::Get, Method::Put});
}

}  // namespace
}  // namespace warren::web
