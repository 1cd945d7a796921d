#include "server/bridges/settings/key_reader.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/spelling.hpp"
#include "server/catalog/checks.hpp"

namespace warren::server::bridges {

KeyReader::KeyReader(const nlohmann::json& object) : object_(object) {
  if (!object.is_object()) fail("the value must be a JSON object");
}

const nlohmann::json* KeyReader::find(Key key) {
  known_.insert(known_.end(), key);
  for (const std::string_view spelling : key) {
    const auto found = object_.find(spelling);
    if (found != object_.end() && !found->is_null()) return &*found;
  }
  return nullptr;
}

std::optional<std::string> KeyReader::name(Key key) {
  const nlohmann::json* value = find(key);
  if (!value) return std::nullopt;
  if (value->is_string() && value->get<std::string>().size() <= max_name_bytes) return value->get<std::string>();
  want(key, "text of up to 255 bytes");
  return std::nullopt;
}

std::optional<std::string> KeyReader::nonempty_name(Key key) {
  std::optional<std::string> text = name(key);
  return text == "" ? std::nullopt : text;
}

std::optional<std::int64_t> KeyReader::number(Key key, std::int64_t least, std::int64_t most) {
  const nlohmann::json* value = find(key);
  if (!value) return std::nullopt;
  if (value->is_number_integer() && *value >= least && *value <= most) return value->get<std::int64_t>();
  want(key, fmt::format("a whole number from {} to {}", least, most));
  return std::nullopt;
}

bool KeyReader::flag(Key key) {
  const nlohmann::json* value = find(key);
  if (value && !value->is_boolean()) want(key, "true or false");
  return value != nullptr && *value == true;
}

// RabbitMQ writes an empty table as [].
FieldTable KeyReader::table(Key key) {
  const nlohmann::json* value = find(key);
  if (!value || value->empty()) return {};
  auto table = table_from_json(*value);
  if (table && value->is_object()) return *std::move(table);
  want(key, "an object of arguments");
  return {};
}

std::string KeyReader::choice(Key key, std::initializer_list<std::string_view> choices) {
  const nlohmann::json* value = find(key);
  if (value && value->is_string() && std::ranges::count(choices, value->get<std::string>()) > 0) {
    return value->get<std::string>();
  }
  if (value) want(key, fmt::format("one of {}", fmt::join(choices, ", ")));
  return std::string(*choices.begin());
}

std::vector<amqp::Uri> KeyReader::uris(Key key) {
  const nlohmann::json* value = find(key);
  const auto is_text = [](const nlohmann::json& item) { return item.is_string(); };
  // Iterating over a string visits the string itself.
  if (!value || value->empty() || value->is_object() || !std::all_of(value->begin(), value->end(), is_text)) {
    want(key, "given, as a URI or a list of URIs");
    return {};
  }
  std::vector<amqp::Uri> uris;
  for (const nlohmann::json& text : *value) {
    auto uri = amqp::Uri::parse(text.get<std::string>());
    if (!uri) {
      fail(fmt::format("'{}' has a URI that cannot be used: {}", *key.begin(), uri.error().message));
      return {};
    }
    uris.push_back(*std::move(uri));
  }
  return uris;
}

FlowSettings KeyReader::flow(Key prefetch_key) {
  constexpr std::int64_t longest_delay_seconds = 365 * 24 * 3600;
  FlowSettings flow;
  if (const auto count = number(prefetch_key, 0, UINT16_MAX)) flow.prefetch = static_cast<std::uint16_t>(*count);
  if (const auto seconds = number({"reconnect-delay"}, 0, longest_delay_seconds)) {
    flow.reconnect_delay = std::chrono::seconds(*seconds);
  }
  if (const std::string mode = choice({"ack-mode"}, {"on-confirm", "on-publish", "no-ack"}); mode != "on-confirm") {
    flow.warnings.push_back(fmt::format("ack-mode {} works as on-confirm does, so that no message is lost", mode));
  }
  return flow;
}

void KeyReader::want(Key key, std::string_view what) { fail(fmt::format("'{}' must be {}", *key.begin(), what)); }

void KeyReader::fail(std::string reason) {
  if (status_) status_ = Error{ErrorCode::Invalid, std::move(reason)};
}

// A misspelt key goes before any other error, which it may well have caused.
Result<> KeyReader::finish() {
  if (!object_.is_object()) return status_;
  for (const auto& entry : object_.items()) {
    if (std::ranges::count(known_, entry.key()) > 0) continue;
    const auto meant = text::nearest(entry.key(), known_);
    return Error{ErrorCode::Invalid, fmt::format("'{}' is not a key that Warren knows{}", entry.key(),
                                                 meant ? fmt::format(". Did you mean '{}'?", *meant) : "")};
  }
  return status_;
}

}  // namespace warren::server::bridges
