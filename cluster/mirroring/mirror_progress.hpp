// How far one mirror has come, as its master sees it.
#pragma once

#include <cstdint>

#include "base/ids.hpp"

namespace warren::cluster {

struct MirrorProgress {
  NodeId node;
  bool connected = false;
  std::uint64_t lag_messages = 0;       // Held by the master and not yet by this mirror.
  std::uint64_t catch_up_messages = 0;  // What it lacked when it connected.
  std::uint64_t sent_messages = 0;      // Since it connected.

  void fields(auto& visit) { visit(node, connected, lag_messages, catch_up_messages, sent_messages); }
};

}  // namespace warren::cluster
