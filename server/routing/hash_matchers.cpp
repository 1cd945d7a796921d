// Exchanges that send each message to one destination, chosen by a hash. Where a key goes must not change between
// releases, so the hash function and the scoring are as fixed as a file format.
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/routing/arguments.hpp"
#include "server/routing/matchers.hpp"

namespace warren::server {
namespace {

std::uint64_t stable_hash(std::string_view text, std::uint64_t seed = 0) {
  return XXH64(text.data(), text.size(), seed);
}

std::string_view first_key(const Routable& message) { return message.keys().empty() ? "" : message.keys().front(); }

std::optional<std::int64_t> weight_of(const Binding& binding) {
  const char* const end = binding.routing_key.data() + binding.routing_key.size();
  std::int64_t weight = 0;
  const auto parsed = std::from_chars(binding.routing_key.data(), end, weight);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return weight;
}

// Weighted rendezvous hashing: each destination draws a score for the key, and the best wins. A score depends only on
// the key and that destination's name, so one that comes or goes moves no key between the others.
class ConsistentHashMatcher final : public Matcher {
 public:
  explicit ConsistentHashMatcher(const FieldTable& arguments) {
    if (const FieldValue* header = find_field(arguments, "hash-header")) header_ = plain_text(*header);
    if (const FieldValue* property = find_field(arguments, "hash-property")) property_ = plain_text(*property);
  }

  void add(const Binding& binding, const Destination& destination) override {
    Candidate& candidate = candidates_[destination];
    candidate.seed = stable_hash(destination.name, destination.queue ? 0 : 1);
    candidate.weights.insert(weight_of(binding).value_or(1));
  }

  void remove(const Binding& binding, const Destination& destination) override {
    auto& weights = candidates_.at(destination).weights;
    weights.erase(weights.find(weight_of(binding).value_or(1)));
    if (weights.empty()) candidates_.erase(destination);
  }

  void match(Routable& message, Matches& matches) const override {
    const std::string key = key_of(message);
    const Destination* winner = nullptr;
    double best = 0;
    for (const auto& [destination, candidate] : candidates_) {
      const double draw = (static_cast<double>(stable_hash(key, candidate.seed) >> 12) + 0.5) * 0x1p-52;  // In (0, 1).
      const double score = static_cast<double>(*candidate.weights.rbegin()) / -std::log(draw);
      if (score > best) {
        best = score;
        winner = &destination;
      }
    }
    if (winner) matches.push_back(winner);
  }

 private:
  struct Candidate {
    std::uint64_t seed = 0;
    std::multiset<std::int64_t> weights;  // One for each of its bindings. The greatest counts.
  };

  std::string key_of(Routable& message) const {
    if (property_) return message.property(*property_);
    if (!header_) return std::string(first_key(message));
    const FieldValue* value = find_field(message.headers(), *header_);
    return value ? plain_text(*value) : "";
  }

  std::optional<std::string> header_;
  std::optional<std::string> property_;
  std::map<Destination, Candidate> candidates_;
};

class ModulusHashMatcher final : public Matcher {
 public:
  void add(const Binding& /*binding*/, const Destination& destination) override {
    sorted_.insert(std::ranges::lower_bound(sorted_, destination), destination);
  }
  void remove(const Binding& /*binding*/, const Destination& destination) override {
    sorted_.erase(std::ranges::lower_bound(sorted_, destination));
  }
  void match(Routable& message, Matches& matches) const override {
    if (!sorted_.empty()) matches.push_back(&sorted_[stable_hash(first_key(message)) % sorted_.size()]);
  }

 private:
  std::vector<Destination> sorted_;
};

}  // namespace

std::unique_ptr<Matcher> make_consistent_hash_matcher(const FieldTable& exchange_arguments) {
  return std::make_unique<ConsistentHashMatcher>(exchange_arguments);
}

std::unique_ptr<Matcher> make_modulus_hash_matcher() { return std::make_unique<ModulusHashMatcher>(); }

Result<> validate_consistent_hash_binding(const Binding& binding) {
  const auto weight = weight_of(binding);
  if (!weight) {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("The binding key must be an integer: <<\"{}\">>", binding.routing_key)};
  }
  if (*weight < 1) return Error{ErrorCode::PreconditionFailed, "The binding key must be greater than 0"};
  return {};
}

Result<> validate_consistent_hash_arguments(const FieldTable& arguments) {
  const FieldValue* property = find_field(arguments, "hash-property");
  if (!property) return {};
  if (find_field(arguments, "hash-header")) {
    return Error{ErrorCode::PreconditionFailed, "hash-header and hash-property are mutually exclusive"};
  }
  const std::string name = plain_text(*property);
  if (name == "message_id" || name == "correlation_id" || name == "timestamp") return {};
  return Error{ErrorCode::PreconditionFailed, "Unsupported property: " + name};
}

}  // namespace warren::server
