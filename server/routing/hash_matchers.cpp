// Exchanges that send each message to one destination, chosen by a hash. Where a key goes must not change between
// releases, so the hash function and the scoring are as fixed as a file format.
#include <fmt/core.h>

// A consistent hash computes one short hash for each destination, and a call into the library would cost as much again.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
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

struct HashCandidate {
  std::uint64_t seed = 0;
  double weight = 0;
  const Destination* destination = nullptr;
};

struct HashContest {
  const Destination* winner = nullptr;
  double best = 0;

  [[gnu::noinline]] void enter(const HashCandidate& candidate, double draw) {
    const double score = candidate.weight / -std::log(draw);
    // A tie goes to the first by name, so that the order of binding makes no difference.
    if (score > best || (score == best && winner && *candidate.destination < *winner)) {
      *this = {candidate.destination, score};
    }
  }
};

// Weighted rendezvous hashing: each destination draws a score for the key, and the best wins. A score depends only on
// the key and that destination's name, so one that comes or goes moves no key between the others.
const Destination* winner_for(std::string_view key, std::span<const HashCandidate> candidates) {
  constexpr double rounding_margin = 1 + 1e-9;
  HashContest contest;
  for (const HashCandidate& candidate : candidates) {
    const auto bits = static_cast<std::int64_t>(stable_hash(key, candidate.seed) >> 12);
    const double draw = (static_cast<double>(bits) + 0.5) * 0x1p-52;  // In (0, 1).
    // Since -log(draw) >= 1 - draw, most candidates cannot reach the best score so far. That spares all but a handful
    // the logarithm.
    if (candidate.weight * rounding_margin >= contest.best * (1 - draw)) contest.enter(candidate, draw);
  }
  return contest.winner;
}

// Long enough for a UUID as text.
constexpr std::size_t short_key_max_bytes = 36;

// When the compiler knows the key's length, it unrolls the hash and computes once what does not depend on the seed.
template <std::size_t Length>
[[gnu::flatten]] const Destination* winner_for_short_key(std::string_view key,
                                                         std::span<const HashCandidate> candidates) {
  std::array<char, Length + 1> copy{};
  key.copy(copy.data(), Length);
  return winner_for({copy.data(), Length}, candidates);
}

class ConsistentHashMatcher final : public Matcher {
 public:
  explicit ConsistentHashMatcher(const FieldTable& arguments) {
    if (const FieldValue* header = find_field(arguments, "hash-header")) header_ = plain_text(*header);
    if (const FieldValue* property = find_field(arguments, "hash-property")) property_ = plain_text(*property);
  }

  void add(const Binding& binding, const Destination& destination) override {
    const auto [entry, is_new] = bound_.try_emplace(destination, Bound{.position = candidates_.size()});
    if (is_new) candidates_.push_back({stable_hash(destination.name, destination.queue ? 0 : 1), 0, &entry->first});
    entry->second.weights.insert(weight_of(binding).value_or(1));
    update_weight(entry->second);
  }

  void remove(const Binding& binding, const Destination& destination) override {
    Bound& bound = bound_.at(destination);
    bound.weights.erase(bound.weights.find(weight_of(binding).value_or(1)));
    if (!bound.weights.empty()) return update_weight(bound);
    bound_.at(*candidates_.back().destination).position = bound.position;
    candidates_[bound.position] = candidates_.back();
    candidates_.pop_back();
    bound_.erase(destination);
  }

  void match(Routable& message, Matches& matches) const override {
    static constexpr auto by_length = []<std::size_t... Length>(std::index_sequence<Length...>) {
      return std::array{&winner_for_short_key<Length>...};
    }(std::make_index_sequence<short_key_max_bytes + 1>());

    const std::string key = key_of(message);
    const Destination* winner =
        key.size() < by_length.size() ? by_length[key.size()](key, candidates_) : winner_for(key, candidates_);
    if (winner) matches.push_back(winner);
  }

  void match_without(const IsGone& is_gone, Routable& message, Matches& matches) const override {
    Matcher::match_without(is_gone, message, matches);
    if (!matches.empty()) return;
    std::vector<HashCandidate> left = candidates_;
    std::erase_if(left, [&](const HashCandidate& each) { return is_gone(*each.destination); });
    if (const Destination* winner = winner_for(key_of(message), left)) matches.push_back(winner);
  }

 private:
  struct Bound {
    std::size_t position = 0;             // Among the candidates.
    std::multiset<std::int64_t> weights;  // One for each of its bindings. The greatest counts.
  };

  void update_weight(const Bound& bound) {
    candidates_[bound.position].weight = static_cast<double>(*bound.weights.rbegin());
  }

  std::string key_of(Routable& message) const {
    if (property_) return message.property(*property_);
    if (!header_) return std::string(first_key(message));
    const FieldValue* value = find_field(message.headers(), *header_);
    return value ? plain_text(*value) : "";
  }

  std::optional<std::string> header_;
  std::optional<std::string> property_;
  std::map<Destination, Bound> bound_;
  std::vector<HashCandidate> candidates_;  // All that matching reads, side by side in memory and in no order.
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
  void match_without(const IsGone& is_gone, Routable& message, Matches& matches) const override {
    Matches left;
    for (const Destination& each : sorted_) {
      if (!is_gone(each)) left.push_back(&each);
    }
    if (!left.empty()) matches.push_back(left[stable_hash(first_key(message)) % left.size()]);
  }

 private:
  std::deque<Destination> sorted_;  // Not a vector, because a deleted exchange loses them from the front.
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
