#include "server/bridges/endpoints/endpoint.hpp"

namespace warren::server::bridges {

void find_or_declare_queue(Endpoint& endpoint, const DeclareQueue& queue, const Completion<QueueFigures>& done) {
  endpoint.inspect_queue(queue.name, [&endpoint, queue, done](const Result<QueueFigures>& found) {
    if (found || found.error().code != ErrorCode::NotFound) return done(found);
    endpoint.declare_queue(queue, done);
  });
}

}  // namespace warren::server::bridges
