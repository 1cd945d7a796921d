#include "server/access/authenticator.hpp"

#include <doctest/doctest.h>

#include <optional>

#include "base/crypto.hpp"
#include "tests/support/virtual_time.hpp"
#include "tests/unit/server_amqp/fakes.hpp"

namespace warren::server {
namespace {

struct Door {
  using Answer = std::shared_ptr<std::optional<bool>>;

  Door() {
    apply(Seed{.user = "guest", .password = hashed("guest"), .loopback_only = true});
    apply(PutUser{.name = "ann", .password = hashed("right")});
  }

  static Password hashed(std::string_view password) {
    return hash_password(password, {.iterations = 2}, crypto::random_bytes);
  }
  void apply(Command command) {
    metadata.submit(std::move(command), {}, loop, [](const Result<Outcome>& outcome) { REQUIRE(outcome); });
    time.run_for(1ms);
  }
  Answer log_in(const std::string& user, const std::string& password, const std::string& host = "10.0.0.1") {
    auto answer = std::make_shared<std::optional<bool>>();
    authenticator.login({user, password}, {.remote = {host, 1}, .loopback = host == "127.0.0.1"}, loop,
                        [answer](const Result<Principal>& result) { *answer = static_cast<bool>(result); });
    return answer;
  }
  // Nothing if no answer comes within the time.
  std::optional<bool> await(const Answer& answer, Duration limit = 10ms) {
    time.run_until([&] { return answer->has_value(); }, limit);
    return *answer;
  }

  test::VirtualTime time;
  test::VirtualExecutor loop{time};
  test::VirtualExecutor hashing{time};
  Metadata metadata{1};
  test::LoneConsensus consensus{metadata};
  Authenticator authenticator{metadata, hashing, {.iterations = 2}, crypto::random_bytes};
};

TEST_CASE_FIXTURE(Door, "only a known user with the right password gets in, and guest only from loopback") {
  CHECK(await(log_in("ann", "right")) == true);
  CHECK(await(log_in("ann", "wrong")) == false);
  CHECK(await(log_in("bob", "right")) == false);
  CHECK(await(log_in("guest", "guest", "127.0.0.1")) == true);
  CHECK(await(log_in("guest", "guest")) == false);
}

TEST_CASE_FIXTURE(Door, "a repeated login needs no hashing, and a changed password stops working at once") {
  REQUIRE(await(log_in("ann", "right")) == true);
  hashing.freeze();
  CHECK(await(log_in("ann", "right", "10.0.0.2")) == true);
  hashing.thaw();

  apply(PutUser{.name = "ann", .password = hashed("newer")});
  CHECK(await(log_in("ann", "right")) == false);
  CHECK(await(log_in("ann", "newer")) == true);
  apply(DeleteUser{"ann"});
  CHECK(await(log_in("ann", "newer")) == false);
}

TEST_CASE_FIXTURE(Door, "a thousand connections at once all get in") {
  std::vector<Answer> answers(1000);
  for (Answer& answer : answers) answer = log_in("ann", "right");
  CHECK(std::ranges::all_of(answers, [&](const Answer& answer) { return await(answer) == true; }));
}

TEST_CASE_FIXTURE(Door, "an address that keeps guessing is slowed down, and forgiven after a quiet minute") {
  for (int i = 0; i < 11; ++i) REQUIRE(await(log_in("ann", std::to_string(i))) == false);
  const Answer slowed = log_in("ann", "one more");
  CHECK_FALSE(await(slowed, 400ms).has_value());
  CHECK(await(slowed, 200ms) == false);

  time.run_for(61s);
  CHECK(await(log_in("ann", "again")) == false);
  CHECK(await(log_in("ann", "and again")) == false);
}

TEST_CASE_FIXTURE(Door, "a flood of guesses learns nothing from a remembered login, and locks nobody else out") {
  for (int i = 0; i < 500; ++i) log_in("ann", std::to_string(i));
  CHECK(await(log_in("ann", "right", "10.0.0.2")) == true);

  for (int i = 500; i < 1000; ++i) log_in("ann", std::to_string(i));
  CHECK(await(log_in("ann", "right")) == false);
}

TEST_CASE_FIXTURE(Door, "a client that repeats an old password does not slow its neighbours") {
  for (int i = 0; i < 500; ++i) REQUIRE(await(log_in("ann", "old")) == false);
  CHECK(await(log_in("ann", "right")) == true);
}

}  // namespace
}  // namespace warren::server
