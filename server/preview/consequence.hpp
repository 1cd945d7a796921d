// What a change would cost, in sentences for people and counts for programs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "server/catalog/queue.hpp"
#include "server/preview/message_count.hpp"

namespace warren::server {

enum class Severity : std::uint8_t {
  Loss,     // Messages are gone for good, or may be.
  Warning,  // Something is deleted, stops working or is less safe.
  Info,
};

std::string_view name_of(Severity severity);  // loss, warning or info.

// One of the things that a consequence befalls.
struct Affected {
  std::string_view type;  // Such as "queue" or "user".
  std::string vhost;      // Empty if it belongs to none.
  std::string name;
  std::optional<MessageCount> messages;
  std::string detail;

  // The queue of a delayed exchange is shown as that exchange, which is all that users know of it.
  static Affected of(const Queue& queue, std::optional<MessageCount> messages = {}, std::string detail = {});
};

struct Consequence {
  std::string_view kind;  // One word for programs. Several consequences may share it.
  Severity severity = Severity::Info;
  std::string text;
  std::vector<Affected> items;
  std::optional<MessageCount> messages;  // The sum over the items, if messages are at stake.
};

// How a kind of consequence is put. In `sentence`, {items} names or counts what is affected, {messages} is their sum,
// and {what} is any further text.
struct Wording {
  std::string_view kind;
  Severity severity = Severity::Info;
  std::string_view sentence;
};

// Gathers findings, so that all which would be put in the same words become one consequence.
class Findings {
 public:
  // Sentences do not repeat the name of `obvious_vhost`, which is the one that the request names.
  explicit Findings(std::string obvious_vhost) : obvious_vhost_(std::move(obvious_vhost)) {}

  void add(const Wording& wording, Affected item, std::string what = {});
  void add_about_cluster(const Wording& wording, std::string what = {}) { group(wording, "", std::move(what)); }

  std::vector<Consequence> worst_first() &&;

 private:
  struct Group {
    std::size_t position = 0;  // In the order in which they were first found.
    Wording wording;
    std::string what;
    std::vector<Affected> items;
  };

  Group& group(const Wording& wording, std::string_view type, std::string what);
  std::string describe(const std::vector<Affected>& items) const;

  std::string obvious_vhost_;
  std::vector<Group> groups_;
  std::map<std::tuple<std::string_view, Severity, std::string_view, std::string>, std::size_t> positions_;
};

// "a, b and c"
std::string listed(const std::vector<std::string>& words);

}  // namespace warren::server
