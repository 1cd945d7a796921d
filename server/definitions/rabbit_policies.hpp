// RabbitMQ chooses among policies by two rules that Warren lacks. It skips a policy that has a key which the queue's
// type does not have, and among equal priorities it takes the policy that its export lists first. An import rewrites
// `apply-to` and `priority` so that Warren's own rule makes the same choice, for queues that are declared later too.
#pragma once

#include <cstdint>
#include <string_view>

#include "server/catalog/catalog.hpp"
#include "server/catalog/policies/policies.hpp"
#include "server/definitions/origin.hpp"
#include "server/definitions/reader.hpp"

namespace warren::server {

// The first key for which RabbitMQ skips a policy when it looks for one for such a target. Empty if there is none.
std::string_view key_lacked_by(PolicyTarget::Kind kind, const FieldTable& definition, RabbitRelease release);

// Whether the file is imported at each start. Such a file does not change what a policy means that it has stored
// before.
enum class Repeated : std::uint8_t { No, AtEachStart };

// Call them in this order. Both warn of each policy that they change.
void rank_policies_as_rabbitmq(Definitions& definitions, const Catalog& catalog, Repeated repeated);
void narrow_policies_as_rabbitmq(Definitions& definitions, const Catalog& catalog, Repeated repeated);

// Whether it has a key that does something to an exchange, other than mirror delayed messages.
bool has_exchange_keys(const PutPolicy& policy);

// Whether the catalog has the policy exactly as the command gives it.
bool is_stored(const Catalog& catalog, const PutPolicy& command);

}  // namespace warren::server
