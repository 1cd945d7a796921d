#include "server/routing/matcher.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>

#include "server/message/properties.hpp"
#include "server/routing/arguments.hpp"
#include "server/routing/matchers.hpp"

namespace warren::server {
namespace {

class DirectMatcher final : public Matcher {
 public:
  void add(const Binding& binding, const Destination& destination) override {
    by_key_[binding.routing_key].add(destination);
  }
  void remove(const Binding& binding, const Destination& destination) override {
    const auto found = by_key_.find(binding.routing_key);
    found->second.remove(destination);
    if (found->second.empty()) by_key_.erase(found);
  }
  void match(Routable& message, Matches& matches) const override {
    for (const std::string_view key : message.keys()) {
      if (const auto found = by_key_.find(key); found != by_key_.end()) found->second.append_to(matches);
    }
  }

 private:
  std::map<std::string, Destinations, std::less<>> by_key_;
};

class FanoutMatcher final : public Matcher {
 public:
  void add(const Binding& /*binding*/, const Destination& destination) override { all_.add(destination); }
  void remove(const Binding& /*binding*/, const Destination& destination) override { all_.remove(destination); }
  void match(Routable& /*message*/, Matches& matches) const override { all_.append_to(matches); }

 private:
  Destinations all_;
};

}  // namespace

const FieldTable& Routable::headers() {
  inspected_ = true;
  if (headers_) return *headers_;
  auto decoded = decode_table(Properties::of(properties_).headers.value_or(""));
  return headers_.emplace(decoded ? std::move(*decoded) : FieldTable{});
}

std::string Routable::property(std::string_view name) {
  inspected_ = true;
  const Properties properties = Properties::of(properties_);
  if (name == "timestamp") return properties.timestamp ? std::to_string(*properties.timestamp) : "";
  return std::string((name == "message_id" ? properties.message_id : properties.correlation_id).value_or(""));
}

void Matcher::match_without(const IsGone& is_gone, Routable& message, Matches& matches) const {
  match(message, matches);
  const auto gone = std::ranges::remove_if(matches, [&](const Destination* each) { return is_gone(*each); });
  matches.erase(gone.begin(), matches.end());
}

ExchangeType routing_type(ExchangeType type, const FieldTable& exchange_arguments) {
  const FieldValue* named = find_field(exchange_arguments, "x-delayed-type");
  if (type != ExchangeType::DelayedMessage || !named) return type;
  const auto inner = exchange_type_named(plain_text(*named));
  return inner ? *inner : type;
}

std::optional<Milliseconds> delay_of(const FieldTable& headers) {
  const FieldValue* header = find_field(headers, "x-delay");
  if (!header) return std::nullopt;
  const std::string text = plain_text(*header);
  std::int64_t delay = 0;
  std::from_chars(text.data(), text.data() + text.size(), delay);  // Stops at a fraction.
  if (delay <= 0) return std::nullopt;
  return std::min<Milliseconds>(Milliseconds(delay), longest_period);
}

std::unique_ptr<Matcher> make_matcher(ExchangeType type, const FieldTable& exchange_arguments) {
  switch (routing_type(type, exchange_arguments)) {
    case ExchangeType::Direct:
    case ExchangeType::DelayedMessage:
      break;
    case ExchangeType::Fanout:
      return std::make_unique<FanoutMatcher>();
    case ExchangeType::Topic:
      return make_topic_matcher();
    case ExchangeType::Headers:
      return make_headers_matcher();
    case ExchangeType::ConsistentHash:
      return make_consistent_hash_matcher(exchange_arguments);
    case ExchangeType::ModulusHash:
      return make_modulus_hash_matcher();
  }
  return std::make_unique<DirectMatcher>();
}

Result<> validate_exchange_arguments(ExchangeType type, const FieldTable& arguments) {
  const ExchangeType inner = routing_type(type, arguments);
  if (inner == ExchangeType::DelayedMessage) {
    return Error{ErrorCode::PreconditionFailed, "Invalid argument, 'x-delayed-type' must be an existing exchange type"};
  }
  if (inner == ExchangeType::ConsistentHash) return validate_consistent_hash_arguments(arguments);
  return {};
}

Result<> validate_binding(ExchangeType type, const Binding& binding) {
  if (type == ExchangeType::Headers) return validate_headers_binding(binding);
  if (type == ExchangeType::ConsistentHash) return validate_consistent_hash_binding(binding);
  return {};
}

}  // namespace warren::server
