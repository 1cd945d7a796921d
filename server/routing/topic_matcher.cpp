// Topic patterns share a trie of words. A key walks it once, keeping every node that it may be at, so that no run of
// '#' can make it backtrack.
#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/routing/matchers.hpp"

namespace warren::server {
namespace {

// The empty key has no words, but "a." has two.
std::vector<std::string_view> words_of(std::string_view key) {
  std::vector<std::string_view> words;
  if (key.empty()) return words;
  for (std::size_t dot = key.find('.'); dot != std::string_view::npos; dot = key.find('.')) {
    words.push_back(key.substr(0, dot));
    key.remove_prefix(dot + 1);
  }
  words.push_back(key);
  return words;
}

// A run of '#' matches what one does, at the square of the cost.
std::vector<std::string_view> words_of_pattern(std::string_view pattern) {
  std::vector<std::string_view> words = words_of(pattern);
  const auto both_hashes = [](std::string_view a, std::string_view b) { return a == "#" && b == "#"; };
  words.erase(std::unique(words.begin(), words.end(), both_hashes), words.end());
  return words;
}

struct TopicNode {
  std::map<std::string, std::unique_ptr<TopicNode>, std::less<>> children;
  Destinations destinations;
  bool absorbs_words = false;  // It was reached through '#'.

  TopicNode* child(std::string_view word) const {
    const auto found = children.find(word);
    return found == children.end() ? nullptr : found->second.get();
  }
};

class TopicMatcher final : public Matcher {
 public:
  void add(const Binding& binding, const Destination& destination) override {
    TopicNode* node = &root_;
    for (const std::string_view word : words_of_pattern(binding.routing_key)) {
      auto& child = node->children[std::string(word)];
      if (!child) child = std::make_unique<TopicNode>();
      child->absorbs_words = word == "#";
      node = child.get();
    }
    node->destinations.add(destination);
  }

  void remove(const Binding& binding, const Destination& destination) override {
    const std::vector<std::string_view> words = words_of_pattern(binding.routing_key);
    std::vector<TopicNode*> path = {&root_};
    for (const std::string_view word : words) path.push_back(path.back()->child(word));
    path.back()->destinations.remove(destination);

    for (std::size_t depth = words.size(); depth > 0; --depth) {
      if (!path[depth]->children.empty() || !path[depth]->destinations.empty()) break;
      path[depth - 1]->children.erase(std::string(words[depth - 1]));
    }
  }

  void match(Routable& message, Matches& matches) const override {
    const bool several = message.keys().size() > 1;
    std::set<const TopicNode*> listed;  // Or thousands of CC keys would each list all that is bound to '#'.
    for (const std::string_view key : message.keys()) {
      for (const TopicNode* node : walk(key)) {
        if (!several || listed.insert(node).second) node->destinations.append_to(matches);
      }
    }
  }

 private:
  using Nodes = std::vector<const TopicNode*>;

  Nodes walk(std::string_view key) const {
    Nodes current;
    Nodes next;
    enter(&root_, current);
    for (const std::string_view word : words_of(key)) {
      next.clear();
      for (const TopicNode* node : current) {
        if (node->absorbs_words) next.push_back(node);
        enter(node->child(word), next);
        enter(node->child("*"), next);
      }
      std::ranges::sort(next);
      next.erase(std::ranges::unique(next).begin(), next.end());
      current.swap(next);
    }
    return current;
  }

  // A '#' may stand for no word at all, so to be at a node is also to be at its '#'.
  static void enter(const TopicNode* node, Nodes& nodes) {
    for (; node != nullptr; node = node->child("#")) nodes.push_back(node);
  }

  TopicNode root_;
};

}  // namespace

std::unique_ptr<Matcher> make_topic_matcher() { return std::make_unique<TopicMatcher>(); }

}  // namespace warren::server
