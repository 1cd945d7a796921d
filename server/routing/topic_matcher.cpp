// All patterns are stored in one trie of words. A routing key walks it once and tracks every node that could match so
// far, so no arrangement of '#' makes it backtrack.
#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/routing/matchers.hpp"

namespace warren::server {
namespace {

// The empty key has no words, but "a." has two.
void for_each_word(std::string_view key, const auto& visit) {
  if (key.empty()) return;
  const char* start = key.data();
  for (const char& letter : key) {
    if (letter == '.') visit(std::string_view(std::exchange(start, &letter + 1), &letter));
  }
  visit(std::string_view(start, key.data() + key.size()));
}

// Several '#' in a row match the same keys as one does, but at quadratic cost, so they are merged.
std::vector<std::string_view> words_of_pattern(std::string_view pattern) {
  std::vector<std::string_view> words;
  for_each_word(pattern, [&words](std::string_view word) {
    if (word != "#" || words.empty() || words.back() != "#") words.push_back(word);
  });
  return words;
}

struct TopicNode {
  std::unique_ptr<TopicNode> after_star;
  std::unique_ptr<TopicNode> after_hash;
  std::uint32_t named_children = 0;
  bool absorbs_words = false;  // It was reached through '#'.
  Destinations destinations;

  bool unused() const { return !after_star && !after_hash && named_children == 0 && destinations.empty(); }
};

// Leads from a node to its child for a plain word.
template <class Word>
struct Edge {
  const TopicNode* from;
  Word word;

  template <class Other>
  bool operator==(const Edge<Other>& other) const {
    return from == other.from && word == other.word;
  }
};

struct EdgeHash {
  using is_transparent = void;
  std::size_t operator()(const auto& edge) const {
    return std::hash<std::string_view>{}(edge.word) ^ std::hash<const TopicNode*>{}(edge.from);
  }
};

class TopicMatcher final : public Matcher {
 public:
  void add(const Binding& binding, const Destination& destination) override {
    TopicNode* node = &root_;
    for (const std::string_view word : words_of_pattern(binding.routing_key)) node = &make_child(*node, word);
    node->destinations.add(destination);
  }

  void remove(const Binding& binding, const Destination& destination) override {
    const std::vector<std::string_view> words = words_of_pattern(binding.routing_key);
    std::vector<TopicNode*> path = {&root_};
    for (const std::string_view word : words) path.push_back(&make_child(*path.back(), word));
    path.back()->destinations.remove(destination);

    for (std::size_t depth = words.size(); depth > 0 && path[depth]->unused(); --depth) {
      drop_child(*path[depth - 1], words[depth - 1]);
    }
  }

  void match(Routable& message, Matches& matches) const override {
    const bool several = message.keys().size() > 1;
    // Each node is listed once. Otherwise thousands of CC keys would each list all that is bound to '#'.
    std::set<const TopicNode*> listed;
    std::array<Nodes, 2> space;
    for (const std::string_view key : message.keys()) {
      for (const TopicNode* node : walk(key, space)) {
        if (!several || listed.insert(node).second) node->destinations.append_to(matches);
      }
    }
  }

 private:
  using Nodes = boost::container::small_vector<const TopicNode*, 16>;

  TopicNode& make_child(TopicNode& node, std::string_view word) {
    const bool named = word != "*" && word != "#";
    auto& child = named ? edges_[{&node, std::string(word)}] : word == "*" ? node.after_star : node.after_hash;
    if (!child) {
      child = std::make_unique<TopicNode>();
      child->absorbs_words = word == "#";
      if (named) ++node.named_children;
    }
    return *child;
  }

  void drop_child(TopicNode& node, std::string_view word) {
    if (word == "*") return node.after_star.reset();
    if (word == "#") return node.after_hash.reset();
    edges_.erase(Edge<std::string_view>{&node, word});
    --node.named_children;
  }

  const TopicNode* named_child(const TopicNode& node, std::string_view word) const {
    if (node.named_children == 0) return nullptr;
    const auto found = edges_.find(Edge<std::string_view>{&node, word});
    return found == edges_.end() ? nullptr : found->second.get();
  }

  // The nodes before and after each word take turns in `space`. Returns those after the last.
  const Nodes& walk(std::string_view key, std::array<Nodes, 2>& space) const {
    Nodes* current = &space.front();
    Nodes* next = &space.back();
    current->clear();
    enter(&root_, *current);
    for_each_word(key, [&](std::string_view word) {
      next->clear();
      for (const TopicNode* node : *current) {
        if (node->absorbs_words) next->push_back(node);
        enter(named_child(*node, word), *next);
        enter(node->after_star.get(), *next);
      }
      if (next->size() > 1) {
        std::sort(next->begin(), next->end());
        next->erase(std::unique(next->begin(), next->end()), next->end());
      }
      std::swap(current, next);
    });
    return *current;
  }

  // A '#' can match no word at all, so reaching a node also reaches its '#' child.
  static void enter(const TopicNode* node, Nodes& nodes) {
    for (; node != nullptr; node = node->after_hash.get()) nodes.push_back(node);
  }

  TopicNode root_;

  // One hash table holds the edges of all nodes. A tree in each node would miss the processor's cache at every level,
  // and a hash table in each would take too much memory.
  boost::unordered_flat_map<Edge<std::string>, std::unique_ptr<TopicNode>, EdgeHash, std::equal_to<>> edges_;
};

}  // namespace

std::unique_ptr<Matcher> make_topic_matcher() { return std::make_unique<TopicMatcher>(); }

}  // namespace warren::server
