// Reads the fields of one object of a definitions file as leniently as RabbitMQ does: null is absent, "true" is true,
// "5" is 5 and [] is {}. After an error, reads return their fallback, and status() gives the first error.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "server/catalog/commands.hpp"

namespace warren::server {

class Entry {
 public:
  explicit Entry(const nlohmann::json& object);

  const nlohmann::json& whole() const { return *object_; }
  const nlohmann::json* find(std::string_view name) const;  // Null if it is absent.
  const nlohmann::json& value(std::string_view name);       // Of any type.

  // Without a fallback the field is required.
  std::string text(std::string_view name, std::optional<std::string_view> fallback = {});
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback);
  FieldTable table(std::string_view name);
  FieldTable arguments();  // With `exact_arguments` laid over them.
  Limits limits(std::string_view name);
  std::optional<std::vector<std::string>> tags(std::string_view name);  // A list, or text with commas.

  void fail(std::string message);
  const Result<>& status() const { return status_; }

 private:
  void fail(std::string_view name, std::string_view wanted);

  const nlohmann::json* object_;
  Result<> status_;
};

// What a policy's own JSON does not say.
struct PolicyHeading {
  PolicyKind kind = PolicyKind::Regular;
  std::string vhost;
  std::string name;
  std::string author;
  bool imported = false;
};

// Takes pattern, definition, priority and apply-to. Only the second function validates them.
PutPolicy unchecked_policy(Entry& entry, const PolicyHeading& heading);
Result<PutPolicy> policy_from_json(const nlohmann::json& object, const PolicyHeading& heading);

}  // namespace warren::server
