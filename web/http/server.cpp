#include "web/http/server.hpp"

#include <algorithm>
#include <utility>

#include "web/http/connection.hpp"

namespace warren::web {

HttpServer::HttpServer(Executor& executor, HttpHandler& handler, HttpLimits limits)
    : executor_(executor), handler_(handler), limits_(limits) {}

HttpServer::~HttpServer() = default;

void HttpServer::accept(StreamPtr stream) {
  // Refusing newcomers instead would let idle sockets shut out health checks and operators.
  if (connections_.size() >= limits_.connections) {
    connections_.erase(std::ranges::min_element(connections_, {}, [](const auto& connection) {
      return std::pair(connection->answering(), connection->answered_at());
    }));
  }
  const auto place = connections_.emplace(connections_.end());
  *place = std::make_unique<HttpConnection>(executor_, std::move(stream), handler_, limits_,
                                            [this, place] { connections_.erase(place); });
}

}  // namespace warren::web
