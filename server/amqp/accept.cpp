#include "server/amqp/accept.hpp"

#include <memory>
#include <utility>

#include "server/amqp/connection/connection.hpp"

namespace warren::server::amqp {

void accept(session::Registry& registry, const Settings& settings, StreamPtr stream) {
  registry.add(std::make_unique<Connection>(registry, settings, std::move(stream)));
}

}  // namespace warren::server::amqp
