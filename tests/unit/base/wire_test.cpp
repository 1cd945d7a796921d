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

}  // namespace
}  // namespace warren
