// How a consumer is known on its event loop, and in the whole cluster.
#pragma once

#include "base/tagged.hpp"
#include "cluster/storage/message.hpp"

namespace warren::server {

using ConsumerId = Tagged<struct ConsumerTag>;

struct ConsumerKey {
  cluster::OriginId origin;
  ConsumerId id;

  bool operator==(const ConsumerKey&) const = default;
  void fields(auto& visit) { visit(origin, id); }
};

}  // namespace warren::server
