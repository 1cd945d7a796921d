// One channel's changes to exchanges and bindings. They follow the pattern that channel.hpp describes.
#pragma once

#include "server/session/channel_context.hpp"
#include "server/session/topology/topology.hpp"

namespace warren::server::session {

Result<> change_routing(ChannelContext& channel, const TopologyChange& change, const Task& done);

}  // namespace warren::server::session
