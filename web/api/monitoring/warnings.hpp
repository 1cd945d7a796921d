// What an operator should mend although this node may be serving.
#pragma once

#include <string>
#include <vector>

#include "web/context.hpp"

namespace warren::web {

// Sentences about refused nodes, members whose clocks differ from this node's, replaced data directories that queues
// wait for, queues whose mirroring policy is shadowed, and certificates that expire soon.
std::vector<std::string> node_warnings(const Context& context);

}  // namespace warren::web
