// The indexed matchers against the plain algorithms that define them.
#include <doctest/doctest.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "server/message/properties.hpp"
#include "server/routing/arguments.hpp"
#include "server/routing/matcher.hpp"

namespace warren::server {
namespace {

// A matcher, and the list of the bindings that it has been given.
class ChangingBindings {
 public:
  explicit ChangingBindings(ExchangeType type) : matcher_(make_matcher(type, {})) {}

  void add(const Binding& binding) {
    matcher_->add(binding, {binding.destination, QueueId(1)});
    all_.push_back(binding);
  }
  void remove_one(Random& random) {
    std::swap(all_[random.below(all_.size())], all_.back());
    matcher_->remove(all_.back(), {all_.back().destination, QueueId(1)});
    all_.pop_back();
  }
  const std::vector<Binding>& all() const { return all_; }

  std::set<std::string> reached(std::string_view key, const FieldTable& headers) const {
    const std::string properties = Properties{}.encode_with(headers);
    Routable message({&key, 1}, properties);
    Matches matches;
    matcher_->match(message, matches);
    std::set<std::string> names;
    for (const Destination* destination : matches) names.insert(destination->name);
    return names;
  }

 private:
  std::unique_ptr<Matcher> matcher_;
  std::vector<Binding> all_;
};

// Few names and values, so that rules overlap, and among them those that match across types and those that nearly do.
FieldTable random_fields(Random& random, std::size_t most) {
  const std::vector<std::string> names = {"a", "b", "c", "d", "x-e"};
  const std::vector<FieldValue> values = {{},
                                          FieldValue::integer(1),
                                          {'b', std::int64_t{1}},
                                          {'d', 1.0},
                                          FieldValue::boolean(true),
                                          FieldValue::integer(0),
                                          {'f', -0.0},
                                          FieldValue::integer(std::int64_t{1} << 60),
                                          FieldValue::integer((std::int64_t{1} << 60) + 1),
                                          FieldValue::text("12345"),
                                          {'x', std::string("12345")},
                                          {'D', std::string("12345")},
                                          FieldValue::array({FieldValue::integer(1)}),
                                          FieldValue::array({{'I', std::int64_t{1}}})};
  FieldTable fields;
  for (std::size_t left = random.below(most + 1); left > 0; --left) {
    set_field(fields, names[random.below(names.size())], values[random.below(values.size())]);
  }
  return fields;
}

bool has_header(const FieldTable& headers, const Field& wanted) {
  const FieldValue* value = find_field(headers, wanted.name);
  if (!value || wanted.value.type == 'V') return value != nullptr;
  const auto equals_real = [](const FieldValue& whole, const FieldValue& real) {
    const double* number = std::get_if<double>(&real.value);
    return whole.as_integer() && number != nullptr && static_cast<double>(*whole.as_integer()) == *number;
  };
  return same_value(wanted.value, *value) || equals_real(wanted.value, *value) || equals_real(*value, wanted.value);
}

bool plainly_matches(FieldTable wanted, const FieldTable& headers) {
  const std::string mode = plain_text(*find_field(wanted, "x-match"));
  erase_field(wanted, "x-match");
  if (!mode.ends_with("-with-x")) erase_field(wanted, "x-e");
  const auto present = [&](const Field& field) { return has_header(headers, field); };
  return mode.starts_with("all") ? std::ranges::all_of(wanted, present) : std::ranges::any_of(wanted, present);
}

// As release 0.1 chose: every queue is scored, in the order of their names.
std::string plain_winner(const std::vector<Binding>& bindings, const std::string& key) {
  std::map<std::string, std::int64_t> weights;
  for (const Binding& binding : bindings) {
    weights[binding.destination] =
        std::max<std::int64_t>(weights[binding.destination], std::stoll(binding.routing_key));
  }
  std::string winner;
  double best = 0;
  for (const auto& [name, weight] : weights) {
    const std::uint64_t hash = XXH64(key.data(), key.size(), XXH64(name.data(), name.size(), 0));
    const double score = static_cast<double>(weight) / -std::log((static_cast<double>(hash >> 12) + 0.5) * 0x1p-52);
    if (score <= best) continue;
    best = score;
    winner = name;
  }
  return winner;
}

TEST_CASE("the index of headers finds what trying every binding finds, while bindings come and go") {
  const std::vector<std::string> modes = {"all", "all", "any", "all-with-x", "any-with-x"};
  Random random(1);
  ChangingBindings bindings(ExchangeType::Headers);
  const auto compare = [&] {
    const FieldTable headers = random_fields(random, 8);
    std::set<std::string> expected;
    for (const Binding& binding : bindings.all()) {
      if (plainly_matches(binding.arguments, headers)) expected.insert(binding.destination);
    }
    REQUIRE(bindings.reached("", headers) == expected);
  };
  for (int step = 0; step < 900; ++step) {
    FieldTable arguments = random_fields(random, 3);
    set_field(arguments, "x-match", FieldValue::text(modes[random.below(modes.size())]));
    bindings.add({.destination = "q" + std::to_string(step), .arguments = arguments});
    if (!random.one_in(5)) bindings.remove_one(random);
    compare();
  }
  for (; !bindings.all().empty(); compare()) bindings.remove_one(random);
}

TEST_CASE("a consistent hash gives each key the queue that scoring every queue gives it") {
  Random random(2);
  for (const std::uint64_t heaviest : {1ULL, 5ULL, 1ULL << 62}) {
    ChangingBindings bindings(ExchangeType::ConsistentHash);
    for (int step = 0; step < 600; ++step) {
      const std::uint64_t weight = 1 + (random.below(heaviest) >> random.below(3));
      bindings.add({.destination = "q" + std::to_string(random.below(300)), .routing_key = std::to_string(weight)});
      if (step > 0 && random.one_in(2)) bindings.remove_one(random);
      const std::string key =
          std::string(random.below(50), 'k') + std::to_string(random.next()).substr(0, random.below(8));
      REQUIRE(bindings.reached(key, {}) == std::set{plain_winner(bindings.all(), key)});
    }
  }
}

}  // namespace
}  // namespace warren::server
