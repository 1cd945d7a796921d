#include "server/message/envelope.hpp"

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "server/message/properties.hpp"
#include "server/message/submission.hpp"

namespace warren::server {
namespace {

using Json = nlohmann::json;
using Keys = std::vector<std::string>;

Result<Submission> submit(std::string_view properties) {
  return make_submission("orders", "new", *properties_from_json(Json::parse(properties)), "two lamps");
}

Json properties_in(const Bytes& payload) { return properties_to_json(Envelope::of(payload).properties); }

DeadLetter die(const Publication& message, DeathReason reason, std::string_view queue,
               std::optional<std::string_view> key = {}) {
  return make_dead_letter(message.payload, {reason, queue, WallTime(1700000000s), "dlx", key});
}

TEST_CASE("the layout of a payload is that of format 1") {
  using namespace std::string_view_literals;
  CHECK((Envelope{"x", "key", "\0\0"sv, "body"}.pack().view() == "\1\1\3\0\0\0\2xkey\0\0body"sv));
  const Bytes full = Envelope{"x", "key", "\0\0"sv, "body", 258ms, "bcc"}.pack();
  CHECK((full.view() == "\x31\1\3\0\0\0\2\0\0\0\0\0\0\1\2\0\0\0\3bccxkey\0\0body"sv));
  CHECK((Envelope::of(full).expiration == 258ms));
  CHECK((Envelope::of(full).pack() == full));
}

TEST_CASE("every property survives JSON and the wire, and a truncated list is refused") {
  const Json all =
      Json::parse(R"({"content_type": "a", "content_encoding": "b", "headers": {"k": 1}, "delivery_mode": 2,
    "priority": 7, "correlation_id": "c", "reply_to": "d", "expiration": "5", "message_id": "e", "timestamp": 17,
    "type": "f", "user_id": "g", "app_id": "h", "cluster_id": "i"})");
  const std::string encoded = *properties_from_json(all);
  CHECK(properties_to_json(encoded) == all);
  for (std::size_t size = 0; size < encoded.size(); ++size) CHECK_FALSE(Properties::parse(encoded.substr(0, size)));
  CHECK(properties_from_json({{"priority", 256}}).error().message ==
        "property 'priority' must be a whole number from 0 to 255");
  CHECK_FALSE(properties_from_json({{"timestamp", -1}}));
  CHECK_FALSE(properties_from_json({{"type", 1}}));
}

TEST_CASE("a submission is routed by its CC and BCC keys, and shows only CC") {
  const auto sent = submit(R"({"headers": {"CC": ["a", 1], "BCC": ["b"]}, "delivery_mode": 2, "priority": 3})");
  CHECK(sent->routing_keys == Keys{"new", "a", "b"});
  CHECK(properties_in(sent->publication.payload)["headers"] == Json::parse(R"({"CC": ["a", 1]})"));
  CHECK(sent->publication.persistent);
  CHECK(sent->publication.priority == 3);
  CHECK(submit(R"({"headers": {"CC": "a"}})").error().code == ErrorCode::PreconditionFailed);
  CHECK(submit(R"({"expiration": "-1"})").error().message == "invalid expiration '-1': {value_negative,-1}");
}

TEST_CASE("a first death is recorded, and takes the message's expiration") {
  const auto sent = submit(R"({"headers": {"CC": ["a"], "BCC": ["b"]}, "expiration": "50"})");
  const DeadLetter letter = die(sent->publication, DeathReason::Expired, "q");

  CHECK(letter.routing_keys == Keys{"new", "a", "b"});
  CHECK_FALSE(Envelope::of(letter.publication.payload).expiration);
  CHECK(properties_in(letter.publication.payload) == Json::parse(R"({"headers": {"CC": ["a"],
    "x-first-death-exchange": "orders", "x-first-death-queue": "q", "x-first-death-reason": "expired",
    "x-death": [{"count": 1, "reason": "expired", "queue": "q", "time": 1700000000, "exchange": "orders",
                 "routing-keys": ["new", "a"], "original-expiration": "50"}]}})"));

  const DeadLetter readdressed = die(sent->publication, DeathReason::Expired, "q", "dead");
  CHECK(readdressed.routing_keys == Keys{"dead"});
  CHECK_FALSE(find_field(readdressed.headers, "CC"));
}

TEST_CASE("repeated deaths are counted, and only those since the last rejection make a cycle") {
  DeadLetter letter = die(submit("{}")->publication, DeathReason::Expired, "wait");
  letter = die(letter.publication, DeathReason::Rejected, "work");
  CHECK(letter.cycle.empty());
  letter = die(letter.publication, DeathReason::MaxLength, "short");
  letter = die(letter.publication, DeathReason::Expired, "wait");

  CHECK(letter.cycle == Keys{"wait", "short"});
  const Json deaths = table_to_json(letter.headers)["x-death"];
  CHECK(deaths.size() == 3);
  CHECK(deaths[0]["count"] == 2);
  CHECK(deaths[0]["exchange"] == "orders");
}

TEST_CASE("an x-death header of any shape may be published") {
  for (const std::string shape : {"7", "[7, [], {}]", R"([{"queue": "q", "reason": "expired", "count": "x"}])"}) {
    const auto sent = submit(R"({"headers": {"x-death": )" + shape + "}}");
    const DeadLetter letter = die(sent->publication, DeathReason::Expired, "q");
    CHECK(letter.cycle == Keys{"q"});
  }
}

}  // namespace
}  // namespace warren::server
