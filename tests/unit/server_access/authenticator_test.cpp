#include "server/access/authenticator.hpp"

#include <doctest/doctest.h>

#include <optional>

#include "base/crypto.hpp"
#include "tests/support/virtual_time.hpp"
#include "tests/unit/server_amqp/fakes.hpp"

namespace warren::server {
namespace {

struct Door {
  using Verdict = std::shared_ptr<std::optional<bool>>;

  Door() {
    apply(Seed{.user = "guest", .password = hashed("guest"), .loopback_only = true});
    apply(PutUser{.name = "ann", .password = hashed("right")});
  }

  static Password hashed(std::string_view password) {
    return hash_password(password, {.iterations = 2}, crypto::random_bytes);
  }
  void apply(Command command) {
    metadata.submit(std::move(command), loop, [](const Result<Outcome>& outcome) { REQUIRE(outcome); });
    time.run_for(1ms);
  }
  Verdict knock(const std::string& user, const std::string& password, const std::string& host = "10.0.0.1") {
    auto verdict = std::make_shared<std::optional<bool>>();
    authenticator.login({user, password}, {.remote = {host, 1}, .loopback = host == "127.0.0.1"}, loop,
                        [verdict](const Result<Principal>& result) { *verdict = static_cast<bool>(result); });
    return verdict;
  }
  // Nothing if no verdict comes within the time.
  std::optional<bool> await(const Verdict& verdict, Duration limit = 10ms) {
    time.run_until([&] { return verdict->has_value(); }, limit);
    return *verdict;
  }

  test::VirtualTime time;
  test::VirtualExecutor loop{time};
  test::VirtualExecutor hashing{time};
  Metadata metadata{1};
  test::LoneConsensus consensus{metadata};
  Authenticator authenticator{metadata, hashing, {.iterations = 2}, crypto::random_bytes};
};

TEST_CASE_FIXTURE(Door, "only a known user with the right password gets in, and guest only from loopback") {
  CHECK(await(knock("ann", "right")) == true);
  CHECK(await(knock("ann", "wrong")) == false);
  CHECK(await(knock("bob", "right")) == false);
  CHECK(await(knock("guest", "guest", "127.0.0.1")) == true);
  CHECK(await(knock("guest", "guest")) == false);
}

TEST_CASE_FIXTURE(Door, "a repeated login needs no hashing, and a changed password stops working at once") {
  REQUIRE(await(knock("ann", "right")) == true);
  hashing.freeze();
  CHECK(await(knock("ann", "right", "10.0.0.2")) == true);
  hashing.thaw();

  apply(PutUser{.name = "ann", .password = hashed("newer")});
  CHECK(await(knock("ann", "right")) == false);
  CHECK(await(knock("ann", "newer")) == true);
  apply(DeleteUser{"ann"});
  CHECK(await(knock("ann", "newer")) == false);
}

TEST_CASE_FIXTURE(Door, "a thousand connections at once all get in") {
  std::vector<Verdict> verdicts(1000);
  for (Verdict& verdict : verdicts) verdict = knock("ann", "right");
  CHECK(std::ranges::all_of(verdicts, [&](const Verdict& verdict) { return await(verdict) == true; }));
}

TEST_CASE_FIXTURE(Door, "an address that keeps guessing is slowed down, and forgiven after a quiet minute") {
  for (int i = 0; i < 11; ++i) REQUIRE(await(knock("ann", std::to_string(i))) == false);
  const Verdict slowed = knock("ann", "one more");
  CHECK_FALSE(await(slowed, 400ms).has_value());
  CHECK(await(slowed, 200ms) == false);

  time.run_for(61s);
  CHECK(await(knock("ann", "again")) == false);
  CHECK(await(knock("ann", "and again")) == false);
}

TEST_CASE_FIXTURE(Door, "a flood of guesses learns nothing from a remembered login, and locks nobody else out") {
  for (int i = 0; i < 500; ++i) knock("ann", std::to_string(i));
  CHECK(await(knock("ann", "right", "10.0.0.2")) == true);

  for (int i = 500; i < 1000; ++i) knock("ann", std::to_string(i));
  CHECK(await(knock("ann", "right")) == false);
}

TEST_CASE_FIXTURE(Door, "a client that repeats an old password does not slow its neighbours") {
  for (int i = 0; i < 500; ++i) REQUIRE(await(knock("ann", "old")) == false);
  CHECK(await(knock("ann", "right")) == true);
}

}  // namespace
}  // namespace warren::server
