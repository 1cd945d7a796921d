#include "server/routing/matcher.hpp"

#include <doctest/doctest.h>

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "server/message/properties.hpp"

namespace warren::server {
namespace {

using Names = std::set<std::string>;
using Words = std::vector<std::string>;

Field text(const char* name, const char* value) { return {name, FieldValue::text(value)}; }

class TestExchange {
 public:
  explicit TestExchange(ExchangeType type, const FieldTable& arguments = {})
      : matcher_(make_matcher(type, arguments)) {}

  void bind(const std::string& queue, const std::string& key, const FieldTable& arguments = {}) {
    matcher_->add({.routing_key = key, .arguments = arguments}, {queue, QueueId(1)});
  }
  void unbind(const std::string& queue, const std::string& key, const FieldTable& arguments = {}) {
    matcher_->remove({.routing_key = key, .arguments = arguments}, {queue, QueueId(1)});
  }
  Names reach(std::string_view key, const FieldTable& headers = {}, const Properties& properties = {}) const {
    const std::string encoded = properties.encode_with(headers);
    Routable message({&key, 1}, encoded);
    Matches matches;
    matcher_->match(message, matches);
    Names names;
    for (const Destination* destination : matches) names.insert(destination->name);
    return names;
  }

  // Where each of 3,000 keys goes.
  Words spread() const {
    Words queues;
    for (int key = 0; key < 3000; ++key) {
      const Names reached = reach("key-" + std::to_string(key));
      queues.push_back(reached.size() == 1 ? *reached.begin() : "not exactly one");
    }
    return queues;
  }

 private:
  std::unique_ptr<Matcher> matcher_;
};

bool fits(std::span<const std::string> pattern, std::span<const std::string> key) {
  if (pattern.empty()) return key.empty();
  if (pattern[0] == "#") return fits(pattern.subspan(1), key) || (!key.empty() && fits(pattern, key.subspan(1)));
  return !key.empty() && (pattern[0] == "*" || pattern[0] == key[0]) && fits(pattern.subspan(1), key.subspan(1));
}

Words random_words(Random& random) {
  const Words vocabulary = {"a", "b", "a", "", "*", "#"};
  Words words(random.below(6));
  for (std::string& word : words) word = vocabulary[random.below(vocabulary.size())];
  return words == Words{""} ? Words{} : words;  // One empty word is written like none.
}

std::string dotted(const Words& words) {
  std::string key;
  for (std::size_t i = 0; i < words.size(); ++i) key += (i == 0 ? "" : ".") + words[i];
  return key;
}

std::map<std::string, int> shares(const Words& queues) {
  std::map<std::string, int> counts;
  for (const std::string& queue : queues) ++counts[queue];
  return counts;
}

TEST_CASE("a destination stays until its last binding goes") {
  for (const ExchangeType type : {ExchangeType::Direct, ExchangeType::Fanout, ExchangeType::Topic,
                                  ExchangeType::Headers, ExchangeType::ConsistentHash, ExchangeType::ModulusHash}) {
    CAPTURE(name_of(type));
    TestExchange exchange(type);
    exchange.bind("q", "1");
    exchange.bind("q", "1", {text("x-note", "second")});
    exchange.unbind("q", "1");
    CHECK(exchange.reach("1") == Names{"q"});
    exchange.unbind("q", "1", {text("x-note", "second")});
    CHECK(exchange.reach("1").empty());
  }
}

TEST_CASE("the topic trie agrees with the definition of a pattern while bindings come and go") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    TestExchange exchange(ExchangeType::Topic);
    std::set<Words> bound;
    for (int step = 0; step < 200; ++step) {
      const bool unbinding = !bound.empty() && random.one_in(3);
      const Words pattern =
          unbinding ? *std::next(bound.begin(), static_cast<int>(random.below(bound.size()))) : random_words(random);
      if (unbinding) {
        bound.erase(pattern);
        exchange.unbind(dotted(pattern), dotted(pattern));
      } else if (bound.insert(pattern).second) {
        exchange.bind(dotted(pattern), dotted(pattern));
      }

      const Words key = random_words(random);
      Names expected;
      for (const Words& each : bound) {
        if (fits(each, key)) expected.insert(dotted(each));
      }
      CAPTURE(dotted(key));
      REQUIRE(exchange.reach(dotted(key)) == expected);
    }
  }
}

TEST_CASE("a pattern full of # does not make matching backtrack") {
  Words pattern;
  for (int i = 0; i < 60; ++i) pattern.insert(pattern.end(), {"#", "a"});
  TestExchange exchange(ExchangeType::Topic);
  exchange.bind("q", dotted(pattern) + ".z");
  CHECK(exchange.reach(dotted(Words(120, "a"))).empty());
  CHECK(exchange.reach(dotted(Words(120, "a")) + ".z") == Names{"q"});
}

TEST_CASE("headers named x- count only in the with-x modes") {
  TestExchange exchange(ExchangeType::Headers);
  for (const char* mode : {"all", "any", "all-with-x", "any-with-x"}) {
    exchange.bind(mode, "", {text("x-match", mode), text("a", "1"), text("x-b", "2")});
  }
  CHECK(exchange.reach("", {text("a", "1"), text("x-b", "2")}).size() == 4);
  CHECK(exchange.reach("", {text("a", "1")}) == Names{"all", "any", "any-with-x"});
  CHECK(exchange.reach("", {text("x-b", "2")}) == Names{"any-with-x"});
  CHECK(exchange.reach("", {text("a", "other")}).empty());
}

TEST_CASE("a header matches a number of any width, and a void value matches anything") {
  TestExchange exchange(ExchangeType::Headers);
  exchange.bind("one", "", {{"n", FieldValue::integer(1)}});
  exchange.bind("present", "", {{"n", FieldValue{}}});
  CHECK(exchange.reach("", {{"n", {'b', std::int64_t{1}}}}) == Names{"one", "present"});
  CHECK(exchange.reach("", {{"n", FieldValue::boolean(true)}}) == Names{"present"});
  CHECK(exchange.reach("", {text("n", "1")}) == Names{"present"});
  CHECK(exchange.reach("").empty());
}

TEST_CASE("consistent hashing shares keys by weight, whatever the order of binding") {
  TestExchange exchange(ExchangeType::ConsistentHash);
  TestExchange reversed(ExchangeType::ConsistentHash);
  exchange.bind("light", "1");
  exchange.bind("heavy", "2");
  reversed.bind("heavy", "2");
  reversed.bind("light", "1");
  CHECK(exchange.spread() == reversed.spread());
  CHECK(shares(exchange.spread())["light"] == doctest::Approx(1000).epsilon(0.1));
}

TEST_CASE("a queue that joins a consistent hash takes only its own share") {
  TestExchange exchange(ExchangeType::ConsistentHash);
  for (const char* queue : {"a", "b", "c"}) exchange.bind(queue, "1");
  const Words before = exchange.spread();
  exchange.bind("d", "1");
  Words after = exchange.spread();
  CHECK(shares(after)["d"] == doctest::Approx(750).epsilon(0.1));
  for (std::size_t key = 0; key < after.size(); ++key) {
    if (after[key] == "d") after[key] = before[key];
  }
  CHECK(after == before);
}

TEST_CASE("a header or a property is hashed as the same routing key would be") {
  TestExchange by_key(ExchangeType::ConsistentHash);
  TestExchange by_header(ExchangeType::ConsistentHash, {text("hash-header", "customer")});
  TestExchange by_property(ExchangeType::ConsistentHash, {text("hash-property", "message_id")});
  for (TestExchange* exchange : {&by_key, &by_header, &by_property}) {
    for (const char* queue : {"a", "b", "c"}) exchange->bind(queue, "1");
  }
  for (int customer = 0; customer < 30; ++customer) {
    const std::string id = std::to_string(customer);
    CHECK(by_header.reach("same", {{"customer", FieldValue::integer(customer)}}) == by_key.reach(id));
    CHECK(by_property.reach("same", {}, {.message_id = id}) == by_key.reach(id));
  }
}

TEST_CASE("keys go where they went in the first release") {
  const auto first_twelve = [](ExchangeType type) {
    TestExchange exchange(type);
    for (const char* queue : {"c", "a", "b"}) exchange.bind(queue, "1");
    Words queues = exchange.spread();
    queues.resize(12);
    return dotted(queues);
  };
  CHECK(first_twelve(ExchangeType::ConsistentHash) == "c.c.b.b.b.b.c.a.c.b.a.b");
  CHECK(first_twelve(ExchangeType::ModulusHash) == "c.a.c.b.b.a.c.c.b.b.b.c");
}

TEST_CASE("a delay is a positive number, however the client wrote it") {
  CHECK(delay_of({{"x-delay", FieldValue::integer(1500)}}) == 1500ms);
  CHECK(delay_of({text("x-delay", "1500")}) == 1500ms);
  CHECK(delay_of({{"x-delay", {'d', 1500.7}}}) == 1500ms);
  CHECK_FALSE(delay_of({{"x-delay", FieldValue::integer(-1500)}}));
  CHECK_FALSE(delay_of({text("x-delay", "soon")}));
  CHECK_FALSE(delay_of({}));
}

}  // namespace
}  // namespace warren::server
