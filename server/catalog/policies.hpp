// Which policy governs a queue or an exchange, and what it then comes to.
#pragma once

#include <vector>

#include "server/catalog/queue.hpp"
#include "server/catalog/records.hpp"

namespace warren::server {

bool applies_to(const Policy& policy, const Queue& queue);
bool applies_to(const Policy& policy, const Exchange& exchange);

// The higher priority wins, and among equals the name that sorts first, so that every node agrees.
bool outranks(const Policy& a, const Policy& b);

// Those that match, the one in force first.
std::vector<const Policy*> matching_policies(const ByName<Policy>& policies, const Queue& queue);
std::vector<const Policy*> matching_policies(const ByName<Policy>& policies, const Exchange& exchange);

// Where both set a number the lower wins, and otherwise the operator. Either may be null.
FieldTable merge_definitions(const Policy* policy, const Policy* operator_policy);

// Sets the queue's settings and the names of its policies from its arguments and these.
void govern(Queue& queue, const ByName<Policy>& policies, const ByName<Policy>& operator_policies);
void govern(Exchange& exchange, const ByName<Policy>& policies);

// Under the vhost's own policies. The queue of a delayed exchange is mirrored as that exchange's policy says.
void govern(Queue& queue, const Vhost& vhost);

}  // namespace warren::server
