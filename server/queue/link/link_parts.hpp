// What the links of one gateway share.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <functional>

#include "server/queue/loop_context.hpp"

namespace warren::server {

struct LinkParts {
  LoopContext& context;
  cluster::OriginId origin;
  boost::unordered_flat_map<ClientId, QueueClient*> clients;
  std::function<void(ConsumerId)> on_consumer_gone;
  std::function<void(QueueId)> on_idle;  // Destroys the link.
  SessionId last_session;
  std::size_t stream_readers = 0;  // They divide a budget of memory among them.

  // Whether this node is stopping or out of service.
  bool is_closing_clients() const {
    const cluster::MemberView* self = context.view->find(context.view->self);
    return context.view->service == cluster::Service::Out || (self != nullptr && self->stopping);
  }

  QueueClient* client(ClientId id) const {
    const auto found = clients.find(id);
    return found == clients.end() ? nullptr : found->second;
  }
};

}  // namespace warren::server
