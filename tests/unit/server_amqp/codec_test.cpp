#include <doctest/doctest.h>

#include "base/overloaded.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "server/amqp/codec/basic_methods.hpp"
#include "server/amqp/codec/close_reason.hpp"
#include "server/amqp/codec/connection_methods.hpp"
#include "server/amqp/codec/topology_methods.hpp"

namespace warren::server::amqp {
namespace {

template <class Method>
Method random_method(Random& random, std::string_view letters) {
  const Overloaded fill{
      [&](bool& bit) { bit = random.one_in(2); },
      [&]<std::unsigned_integral T>(T& number) { number = static_cast<T>(random.next()); },
      [&](std::string_view& text) { text = letters.substr(random.below(50), random.below(256)); },
      [&](LongString& text) { text.text = letters.substr(random.below(letters.size())); },
      [&](FieldTable& table) { table.assign(random.below(3), {"key", FieldValue::text(letters)}); },
  };
  Method method;
  auto visit = [&](auto&... values) { (fill(values), ...); };
  method.fields(visit);
  return method;
}

template <class Method>
void check_round_trip(Random& random, std::string_view letters) {
  Buffer first;
  put_method(first, 7, random_method<Method>(random, letters));
  Frame frame;
  REQUIRE(parse_frame(first.view(), 1 << 20, frame) == FrameStatus::Complete);
  REQUIRE(method_of(frame.payload) == Method::id);
  const auto parsed = parse_method<Method>(frame.payload);
  REQUIRE(parsed);

  Buffer second;
  put_method(second, frame.channel, parsed.value_or(Method{}));
  CHECK((second.view() == first.view()));
  CHECK_FALSE(parse_method<Method>(frame.payload.substr(0, random.below(frame.payload.size()))));
  CHECK_FALSE(parse_method<Method>(std::string(frame.payload) + "x"));
}

template <class... Methods>
void check_round_trips(Random& random, std::string_view letters) {
  (check_round_trip<Methods>(random, letters), ...);
}

std::string random_letters(Random& random, std::size_t count) {
  std::string letters(count, ' ');
  for (char& letter : letters) letter = static_cast<char>(random.next());
  return letters;
}

TEST_CASE("a method is read as it was written, and refused if it is cut short or runs on") {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    check_round_trips<ConnectionStart, ConnectionStartOk, ConnectionTune, ConnectionClose, ExchangeDeclare,
                      ExchangeBind, QueueDeclare, QueueDelete, BasicQos, BasicConsume, BasicPublish, BasicDeliver,
                      BasicNack>(random, random_letters(random, 400));
  }
}

TEST_CASE("a method lies on the wire as the specification has it") {
  using namespace std::string_view_literals;
  Buffer out;
  put_method(out, 2, QueueDeclare{.queue = "q", .durable = true, .no_wait = true});
  CHECK((out.view() == "\1\0\2\0\0\0\x0d\0\x32\0\x0a\0\0\1q\x12\0\0\0\0\xce"sv));
}

TEST_CASE("content is cut into frames that fit, and no frame is seen before its last byte") {
  constexpr std::size_t step = frame_min_bytes - frame_overhead_bytes;
  Random random(1);
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, step - 1, step, step + 1, 3 * step, 3 * step + 1}) {
    CAPTURE(size);
    const std::string body = random_letters(random, size);
    Buffer out;
    put_content(out, 1, "properties", body, frame_min_bytes);

    std::string joined;
    for (Frame frame; !out.empty(); out.consume(frame.size())) {
      REQUIRE(parse_frame(out.view(), step, frame) == FrameStatus::Complete);
      Frame early;
      CHECK(parse_frame(out.view().substr(0, random.below(frame.size())), step, early) == FrameStatus::Incomplete);
      CHECK_FALSE(frame.payload.empty());
      if (frame.type == FrameType::Body) joined += frame.payload;
    }
    CHECK(joined == body);
  }
}

TEST_CASE("a frame that is too large is known by its head") {
  Frame frame;
  CHECK(parse_frame({"\3\0\1\xff\xff\xff\xff", 7}, 4096, frame) == FrameStatus::TooLarge);
  CHECK(parse_frame({"\3\0\1\0\0\0\0\0", 8}, 4096, frame) == FrameStatus::BadEnd);
}

TEST_CASE("a long reply text is cut between characters") {
  for (std::string detail : {"", "x", "xx"}) {
    while (detail.size() < 300) detail += "€";
    const std::string reason = CloseReason{ReplyCode::NotFound, detail}.text();
    CHECK(reason.size() <= 255);
    CHECK(reason.starts_with("NOT_FOUND - "));
    CHECK(text::is_utf8(reason));
  }
}

}  // namespace
}  // namespace warren::server::amqp
