// Reads the keys of a shovel or an upstream. After an error, reads return their fallback, and finish() gives the first
// error. No error quotes a value, since a password may have strayed into any of them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/amqp/client/uri.hpp"
#include "server/message/field_table.hpp"

namespace warren::server::bridges {

// What shovels and upstreams have in common.
struct FlowSettings {
  std::uint16_t prefetch = 1000;  // Zero for no limit.
  Duration reconnect_delay = 5s;  // The longest wait between two attempts.
  std::vector<std::string> warnings;
};

class KeyReader {
 public:
  // A key, followed by any older spelling of it.
  using Key = std::initializer_list<std::string_view>;

  explicit KeyReader(const nlohmann::json& object);

  const nlohmann::json* find(Key key);  // Null if it is absent.
  std::optional<std::string> name(Key key);
  std::optional<std::string> nonempty_name(Key key);  // Empty text counts as absent.
  std::optional<std::int64_t> number(Key key, std::int64_t least, std::int64_t most);
  bool flag(Key key);
  FieldTable table(Key key);
  std::string choice(Key key, std::initializer_list<std::string_view> choices);  // The first is the default.
  std::vector<amqp::Uri> uris(Key key);                                          // One or a list. It is required.
  FlowSettings flow(Key prefetch_key);

  void fail(std::string reason);

  // Also fails if the object has a key that was not asked for.
  Result<> finish();

 private:
  void want(Key key, std::string_view what);

  const nlohmann::json& object_;
  std::vector<std::string_view> known_;
  Result<> status_;
};

}  // namespace warren::server::bridges
