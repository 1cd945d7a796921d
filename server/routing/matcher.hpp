// One exchange's bindings, indexed the way its type needs. Any number of threads may match at once.
#pragma once

#include <boost/container/small_vector.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "server/message/field_table.hpp"
#include "server/routing/binding.hpp"
#include "server/routing/exchange_type.hpp"

namespace warren::server {

// A message that is being routed. Its properties are decoded only if an exchange needs them.
class Routable {
 public:
  // `keys` are the routing key, then those of CC and BCC. `properties` are an Envelope's. Both must outlive this.
  Routable(std::span<const std::string_view> keys, std::string_view properties)
      : keys_(keys), properties_(properties) {}

  std::span<const std::string_view> keys() const { return keys_; }
  const FieldTable& headers();
  std::string property(std::string_view name);  // message_id, correlation_id or timestamp. Empty if absent.

  // After routing: whether any message with these keys goes the same way, so that the route may be cached.
  bool routed_by_keys_alone() const { return !inspected_; }

 private:
  std::span<const std::string_view> keys_;
  std::string_view properties_;
  std::optional<FieldTable> headers_;
  bool inspected_ = false;
};

// Most messages match a few destinations, which then cost no allocation.
using Matches = boost::container::small_vector<const Destination*, 8>;

class Matcher {
 public:
  virtual ~Matcher() = default;

  // The caller adds a binding once, and removes only what it added.
  virtual void add(const Binding& binding, const Destination& destination) = 0;
  virtual void remove(const Binding& binding, const Destination& destination) = 0;

  // Appends the matching destinations, perhaps some of them twice. The result does not depend on the order in which the
  // bindings were added.
  virtual void match(Routable& message, Matches& matches) const = 0;

  // Fills empty `matches` as if the bindings of the destinations that are gone had been removed.
  using IsGone = std::function<bool(const Destination&)>;
  virtual void match_without(const IsGone& is_gone, Routable& message, Matches& matches) const;
};

// The type that decides how an exchange routes: its own, or the x-delayed-type of a delayed exchange.
ExchangeType routing_type(ExchangeType type, const FieldTable& exchange_arguments);

// The delay in the x-delay header, which clients send as a number or as text. Unset unless it is positive.
std::optional<Milliseconds> delay_of(const FieldTable& headers);

std::unique_ptr<Matcher> make_matcher(ExchangeType type, const FieldTable& exchange_arguments);

Result<> validate_exchange_arguments(ExchangeType type, const FieldTable& arguments);
Result<> validate_binding(ExchangeType type, const Binding& binding);

}  // namespace warren::server
