// Whether a queue's dead letters have anywhere to go.
#pragma once

#include <optional>
#include <string>

#include "server/catalog/catalog.hpp"

namespace warren::server {

// A sentence if the queue names a dead-letter exchange from which no dead letter can reach a queue. There is none if
// that depends on the message, as on its own routing key or its headers.
std::optional<std::string> dead_letter_warning(const Catalog& catalog, const Queue& queue);

}  // namespace warren::server
