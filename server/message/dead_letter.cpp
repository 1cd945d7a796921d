// The x-death header, kept as RabbitMQ 3.10 keeps it: one entry for each queue and reason, the latest first.
#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "server/message/envelope.hpp"
#include "server/message/octets.hpp"
#include "server/message/properties.hpp"
#include "server/message/submission.hpp"

namespace warren::server {
namespace {

std::string_view name_of_reason(DeathReason reason) {
  switch (reason) {
    case DeathReason::Rejected:
      return "rejected";
    case DeathReason::Expired:
      return "expired";
    case DeathReason::MaxLength:
      return "maxlen";
    case DeathReason::DeliveryLimit:
      break;
  }
  return "delivery_limit";
}

// Clients may publish any x-death they like, so no entry's shape can be trusted.
const std::string* text_in_death(const FieldValue& entry, std::string_view name) {
  const FieldValue* field = entry.as_table() ? find_field(*entry.as_table(), name) : nullptr;
  return field ? field->as_text() : nullptr;
}

bool death_has(const FieldValue& entry, std::string_view name, std::string_view text) {
  const std::string* found = text_in_death(entry, name);
  return found && *found == text;
}

FieldTable new_death_entry(const Death& death, const Envelope& envelope, const Properties& properties,
                           const std::vector<std::string>& open_keys) {
  FieldArray keys;
  for (const std::string& key : open_keys) keys.push_back(FieldValue::text(key));
  const std::int64_t seconds = std::chrono::floor<std::chrono::seconds>(death.time).time_since_epoch().count();
  FieldTable entry{{"count", FieldValue::integer(1)},
                   {"reason", FieldValue::text(name_of_reason(death.reason))},
                   {"queue", FieldValue::text(death.queue)},
                   {"time", {'T', seconds}},
                   {"exchange", FieldValue::text(envelope.exchange)},
                   {"routing-keys", FieldValue::array(std::move(keys))}};
  if (properties.expiration) entry.push_back({"original-expiration", FieldValue::text(*properties.expiration)});
  return entry;
}

std::int64_t count_after(const FieldTable& entry) {
  const FieldValue* field = find_field(entry, "count");
  const std::int64_t count = field ? field->as_integer().value_or(1) : 1;
  return count == std::numeric_limits<std::int64_t>::max() ? count : count + 1;
}

// Old brokers wrote an entry for every death, and no counts.
FieldArray without_repeats(const FieldArray& deaths) {
  const auto cause_of = [](const FieldValue& entry) {
    const std::string* queue = text_in_death(entry, "queue");
    const std::string* reason = text_in_death(entry, "reason");
    using Cause = std::pair<std::string_view, std::string_view>;
    return queue && reason ? std::optional(Cause(*queue, *reason)) : std::nullopt;
  };
  std::map<std::pair<std::string_view, std::string_view>, std::int64_t> times;
  for (const FieldValue& entry : deaths) {
    if (const auto cause = cause_of(entry)) ++times[*cause];
  }

  FieldArray merged;
  for (const FieldValue& entry : deaths) {
    const auto cause = cause_of(entry);
    const std::int64_t count = cause ? std::exchange(times[*cause], 0) : 1;
    if (count == 0) continue;
    merged.push_back(entry);
    if (cause && !find_field(*entry.as_table(), "count")) {
      set_field(std::get<FieldTable>(merged.back().value), "count", FieldValue::integer(count));
    }
  }
  return merged;
}

FieldArray deaths_after(const FieldValue* earlier, const Death& death, FieldTable entry) {
  FieldArray deaths = earlier && earlier->as_array() ? without_repeats(*earlier->as_array()) : FieldArray{};
  const auto same = [&](const FieldValue& other) {
    return death_has(other, "queue", death.queue) && death_has(other, "reason", name_of_reason(death.reason));
  };
  if (const auto found = std::ranges::find_if(deaths, same); found != deaths.end()) {
    entry = *found->as_table();
    set_field(entry, "count", FieldValue::integer(count_after(entry)));
    std::erase_if(deaths, same);
  }
  deaths.insert(deaths.begin(), FieldValue::table(std::move(entry)));
  return deaths;
}

std::vector<std::string> queues_since_rejection(const FieldArray& deaths) {
  std::vector<std::string> queues;
  for (const FieldValue& entry : deaths) {
    if (!entry.as_table() || death_has(entry, "reason", "rejected")) break;
    if (const std::string* queue = text_in_death(entry, "queue")) queues.push_back(*queue);
  }
  return queues;
}

}  // namespace

DeadLetter make_dead_letter(const Bytes& payload, const Death& death) {
  Envelope envelope = Envelope::of(payload);
  Properties properties = Properties::of(envelope.properties);
  DeadLetter letter{.routing_keys = {std::string(envelope.routing_key)}, .headers = headers_of(payload)};
  if (!add_copy_keys(letter.headers, "CC", letter.routing_keys)) erase_field(letter.headers, "CC");

  const FieldValue* earlier = find_field(letter.headers, "x-death");
  FieldArray deaths = deaths_after(earlier, death, new_death_entry(death, envelope, properties, letter.routing_keys));
  letter.cycle = queues_since_rejection(deaths);
  if (!earlier) {
    set_field(letter.headers, "x-first-death-exchange", FieldValue::text(envelope.exchange));
    set_field(letter.headers, "x-first-death-queue", FieldValue::text(death.queue));
    set_field(letter.headers, "x-first-death-reason", FieldValue::text(name_of_reason(death.reason)));
  }
  set_field(letter.headers, "x-death", FieldValue::array(std::move(deaths)));

  if (death.routing_key) {
    envelope.routing_key = death.routing_key->substr(0, short_string_max_bytes);
    envelope.bcc_keys = {};
    letter.routing_keys = {std::string(envelope.routing_key)};
    erase_field(letter.headers, "CC");
  }
  for (OctetReader blind(envelope.bcc_keys); !blind.at_end();) letter.routing_keys.emplace_back(blind.long_string());

  properties.expiration.reset();
  const std::string encoded = properties.encode_with(letter.headers);
  envelope.exchange = death.exchange.substr(0, short_string_max_bytes);
  envelope.properties = encoded;
  envelope.expiration.reset();
  letter.publication = {envelope.pack(), static_cast<std::uint32_t>(envelope.body.size()),
                        properties.priority.value_or(0), properties.persistent()};
  return letter;
}

}  // namespace warren::server
