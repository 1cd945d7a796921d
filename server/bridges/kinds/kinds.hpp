// The three kinds of bridge. Each fails with Invalid if its settings cannot be used.
#pragma once

#include <memory>

#include "server/bridges/bridge.hpp"
#include "server/bridges/settings/definitions.hpp"

namespace warren::server::bridges {

using MadeBridge = Result<std::unique_ptr<Bridge>>;

MadeBridge make_shovel(const Context& context, const BridgeKey& key, const Definition& definition);
MadeBridge make_federated_exchange(const Context& context, const BridgeKey& key, const Definition& definition);
MadeBridge make_federated_queue(const Context& context, const BridgeKey& key, const Definition& definition);

}  // namespace warren::server::bridges
