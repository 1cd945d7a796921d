// Bindings that ask for all or any of some headers.
//
// A message is not tried against every rule. Each condition of a rule, a name with or without a value, is hashed to a
// token, and the rules hang in a trie of tokens: an "all" rule at the end of one path through all of its tokens in
// rising order, and an "any" rule one step from the root under each of its own. A message walks only the paths that its
// own tokens spell. Unequal conditions may share a token, so the rules that it finds there still have the last word.
#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/routing/arguments.hpp"
#include "server/routing/matchers.hpp"

namespace warren::server {
namespace {

// JavaScript has one kind of number, so a header may say 1.0 where its binding says 1.
bool same_number(const FieldValue& whole, const FieldValue& real) {
  const auto integer = whole.as_integer();
  const double* number = std::get_if<double>(&real.value);
  return integer && number != nullptr && static_cast<double>(*integer) == *number;
}

using Token = std::size_t;
using Tokens = std::vector<Token>;

Token combined(Token first, Token second) {
  boost::hash_combine(first, second);
  return first;
}

Token presence_token(const Field& field) { return std::hash<std::string>{}(field.name); }

// Values that match each other have the same token, so every number counts as a double.
Token value_token(const Field& field) {
  const auto& value = field.value.value;
  Token token = 0;
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    token = std::hash<std::string>{}(*bytes);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    token = std::hash<double>{}(static_cast<double>(*integer));
  } else if (const auto* real = std::get_if<double>(&value)) {
    token = std::hash<double>{}(*real);
  } else {
    token = std::hash<std::string>{}(canonical_form({{"", field.value}}));
  }
  return combined(presence_token(field), token);
}

template <class T>
void sort_without_repeats(std::vector<T>& items) {
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
}

class HeadersRule {
 public:
  explicit HeadersRule(const FieldTable& arguments) {
    const FieldValue* match = find_field(arguments, "x-match");
    const std::string mode = match ? plain_text(*match) : "all";
    needs_all_ = mode.starts_with("all");
    for (const Field& field : arguments) {
      const bool counts = !field.name.starts_with("x-") || mode.ends_with("-with-x");
      if (counts && field.name != "x-match") wanted_.push_back(field);
    }
  }

  bool accepts(const FieldTable& headers) const {
    const auto present = [&headers](const Field& wanted) {
      const FieldValue* value = find_field(headers, wanted.name);
      // A void value asks only that the header be there.
      return value != nullptr && (wanted.value.type == 'V' || same_value(wanted.value, *value) ||
                                  same_number(wanted.value, *value) || same_number(*value, wanted.value));
    };
    return needs_all_ ? std::ranges::all_of(wanted_, present) : std::ranges::any_of(wanted_, present);
  }

  // A message that it accepts has all the tokens of one of these.
  std::vector<Tokens> paths() const {
    Tokens tokens;
    for (const Field& field : wanted_)
      tokens.push_back(field.value.type == 'V' ? presence_token(field) : value_token(field));
    sort_without_repeats(tokens);
    if (needs_all_) return {tokens};
    std::vector<Tokens> steps;
    for (const Token token : tokens) steps.push_back({token});
    return steps;
  }

 private:
  FieldTable wanted_;
  bool needs_all_ = true;
};

class HeadersMatcher final : public Matcher {
 public:
  void add(const Binding& binding, const Destination& destination) override {
    const auto [found, is_new] =
        rules_.try_emplace(canonical_form(binding.arguments), Entry{HeadersRule(binding.arguments), {}});
    Entry& entry = found->second;
    entry.destinations.add(destination);
    if (!is_new) return;
    for (const Tokens& path : entry.rule.paths()) {
      const std::vector<TrieNodeKey> keys = keys_along(path);
      for (const TrieNodeKey key : keys) ++nodes_[key].paths;
      nodes_[keys.back()].entries.insert(&entry);
    }
  }

  void remove(const Binding& binding, const Destination& destination) override {
    const auto found = rules_.find(canonical_form(binding.arguments));
    Entry& entry = found->second;
    entry.destinations.remove(destination);
    if (!entry.destinations.empty()) return;
    for (const Tokens& path : entry.rule.paths()) {
      const std::vector<TrieNodeKey> keys = keys_along(path);
      nodes_.at(keys.back()).entries.erase(&entry);
      for (const TrieNodeKey key : keys) {
        if (--nodes_.at(key).paths == 0) nodes_.erase(key);
      }
    }
    rules_.erase(found);
  }

  void match(Routable& message, Matches& matches) const override {
    if (nodes_.empty()) return;
    for (const Entry* entry : entries_reached(message.headers())) {
      if (entry->rule.accepts(message.headers())) entry->destinations.append_to(matches);
    }
  }

 private:
  struct Entry {
    HeadersRule rule;
    Destinations destinations;
  };

  // A node is known by the hash of the path to it, so the trie needs no edges.
  using TrieNodeKey = std::size_t;
  static constexpr TrieNodeKey root = 0;

  struct TrieNode {
    std::size_t paths = 0;           // Those that pass through it or end here.
    std::set<const Entry*> entries;  // Those whose path ends here.
  };

  static std::vector<TrieNodeKey> keys_along(const Tokens& path) {
    std::vector<TrieNodeKey> keys{root};
    for (const Token token : path) keys.push_back(combined(keys.back(), token));
    return keys;
  }

  std::vector<const Entry*> entries_reached(const FieldTable& headers) const {
    Tokens tokens;
    tokens.reserve(2 * headers.size());
    for (const Field& header : headers) tokens.insert(tokens.end(), {presence_token(header), value_token(header)});
    sort_without_repeats(tokens);

    // The tokens rise, as they do along each path. So one pass, in which each token extends the nodes that the earlier
    // ones have reached, finds every path that they spell.
    const std::set<const Entry*>& unconditional = nodes_.at(root).entries;
    std::vector<const Entry*> entries(unconditional.begin(), unconditional.end());
    std::vector<TrieNodeKey> forks{root};
    for (const Token token : tokens) {
      for (std::size_t i = 0, earlier = forks.size(); i < earlier; ++i) {
        const auto found = nodes_.find(combined(forks[i], token));
        if (found == nodes_.end()) continue;
        const TrieNode& node = found->second;
        entries.insert(entries.end(), node.entries.begin(), node.entries.end());
        if (node.paths > node.entries.size()) forks.push_back(found->first);
      }
    }
    sort_without_repeats(entries);
    return entries;
  }

  std::map<std::string, Entry> rules_;
  boost::unordered_flat_map<TrieNodeKey, TrieNode> nodes_;
};

}  // namespace

std::unique_ptr<Matcher> make_headers_matcher() { return std::make_unique<HeadersMatcher>(); }

Result<> validate_headers_binding(const Binding& binding) {
  const FieldValue* match = find_field(binding.arguments, "x-match");
  if (!match) return {};
  const std::string mode = plain_text(*match);
  if (match->type != 'S') {
    return Error{ErrorCode::PreconditionFailed,
                 fmt::format("Invalid x-match field type {} (value {}); expected longstr", match->type_name(), mode)};
  }
  if (mode == "all" || mode == "any" || mode == "all-with-x" || mode == "any-with-x") return {};
  return Error{
      ErrorCode::PreconditionFailed,
      fmt::format("Invalid x-match field value <<\"{}\">>; expected all, any, all-with-x, or any-with-x", mode)};
}

}  // namespace warren::server
