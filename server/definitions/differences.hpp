// What a file says that Warren stores, and yet ignores or does differently from RabbitMQ.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/catalog.hpp"
#include "server/definitions/reader.hpp"

namespace warren::server {

// `imported` is the catalog as the import will leave it. There is one sentence for each difference, however many
// objects it concerns.
std::vector<std::string> differences_from_rabbitmq(const Definitions& definitions, const Catalog& imported);

}  // namespace warren::server
