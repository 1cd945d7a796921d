#include "base/wire.hpp"

#include <doctest/doctest.h>

#include "base/ids.hpp"
#include "base/time.hpp"

namespace warren {
namespace {

struct Sample {
  QueueId queue;
  std::string name;
  std::vector<std::variant<std::int32_t, std::string>> items;
  std::optional<WallTime> time;
  std::map<std::string, bool> flags;
  Bytes body;

  bool operator==(const Sample&) const = default;
  void fields(auto& visit) { visit(queue, name, items, time, flags, body); }
};

const Sample sample{QueueId(7), "orders", {-1, "two"}, WallTime(5ms), {{"a", true}}, Bytes::copy_of("lamp")};

TEST_CASE("a value survives the wire") { CHECK(wire::decode<Sample>(wire::encode(sample)) == sample); }

TEST_CASE("every truncation of a value is refused") {
  const std::string bytes = wire::encode(sample);
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_FALSE(wire::decode<Sample>(bytes.substr(0, size)));
}

TEST_CASE("a count larger than the input is refused before anything is allocated") {
  CHECK_FALSE(wire::decode<std::vector<std::string>>(std::string("\xff\xff\xff\xff")));
}

TEST_CASE("decoded bytes share the frame that they came in") {
  const Bytes frame = Bytes::copy_of(wire::encode(sample));
  CHECK(wire::decode<Sample>(frame)->body.data() == frame.data() + frame.size() - 4);
}

// One struct as three releases have it. The nested one gains a field of the same name at the same offset.
struct FirstOrder {
  std::vector<std::pair<std::string, std::uint32_t>> lines;

  void fields(auto& visit) { visit(lines); }
};

struct Line {
  std::string item;
  std::uint32_t count = 0;
  std::string note;

  bool operator==(const Line&) const = default;
  void fields(auto& visit) {
    visit(item, count);
    visit.added(level_2, "note", note);
  }
};

struct Order {
  std::vector<Line> lines;
  std::string note;
  std::optional<Line> gift;

  bool operator==(const Order&) const = default;
  void fields(auto& visit) {
    visit(lines);
    visit.added(level_2, "note", note);
    visit.added(level_2, "gift", gift);
  }
};

enum class Colour : std::uint8_t { Red, Green, Blue };
constexpr auto last_values(Colour /*any*/) { return std::array{Colour::Green, Colour::Blue}; }

struct Refund {
  static constexpr FeatureLevel since = level_2;
};

TEST_CASE("a value that uses nothing new has the bytes of the earlier release, and reads them") {
  const std::string earlier = wire::encode(FirstOrder{{{"lamp", 2}}});
  const Order order{{{"lamp", 2}}};
  CHECK(wire::encode(order) == earlier);
  CHECK(wire::decode<Order>(earlier) == order);
}

TEST_CASE("each added field returns to the struct that it came from") {
  for (const Order& order : {Order{{{"lamp", 2, "red"}, {"desk", 1}}}, Order{{{"lamp", 2}}, "urgent"},
                             Order{{{"lamp", 2, "red"}}, "urgent", Line{"card", 1, "blank"}}}) {
    CHECK(wire::decode<Order>(wire::encode(order, level_2)) == order);
  }
}

TEST_CASE("a field, a value, a kind or trailing bytes that a reader does not know are refused, not skipped") {
  const std::string later = wire::encode(Order{{{"lamp", 2, "red"}}}, level_2);
  CHECK(wire::parse<FirstOrder>(later).error().message == "it has a field that this release does not know");
  CHECK(wire::parse<Colour>(std::string("\3")).error().message == "it has a value that this release does not know");
  CHECK(wire::parse<std::variant<Refund>>(std::string("\1")).error().message ==
        "it is of a kind that this release does not know");
  CHECK(wire::parse<Colour>(std::string("\1x")).error().message ==
        "it is followed by bytes that this release does not know");
  CHECK_FALSE(wire::decode<Colour>(std::string(5, '\0')));
}

TEST_CASE("a value needs the level of the newest thing in it") {
  using Request = std::variant<Order, Colour, Refund>;
  CHECK(wire::level_needed(Request(Order{{{"lamp", 2}}})) == level_1);
  CHECK(wire::level_needed(Request(Order{{{"lamp", 2, "red"}}})) == level_2);
  CHECK(wire::level_needed(Request(Colour::Green)) == level_1);
  CHECK(wire::level_needed(Request(Colour::Blue)) == level_2);
  CHECK(wire::level_needed(Request(Refund{})) == level_2);
}

}  // namespace
}  // namespace warren
