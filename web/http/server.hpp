// An HTTP/1.1 server over base's streams. It bounds what a client can cost: connections, bytes and time.
// It belongs to one executor.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "base/executor.hpp"
#include "base/network.hpp"
#include "web/http/message.hpp"

namespace warren::web {

struct HttpLimits {
  std::size_t connections = 1024;  // One more pushes out the one that has been quiet for longest.
  std::uint32_t header_bytes = 32 * 1024;
  std::size_t unvetted_body_bytes = 64 * 1024;  // A larger body is read only once the handler has admitted its head.
  std::size_t body_bytes = 64 * 1024 * 1024;
  Duration idle = 75s;
  Duration header_time = 10s;
  Duration transfer_time = 120s;  // For a body to arrive, for the handler to answer, and for the answer to be read.
};

// It calls back on the server's executor, once.
class HttpHandler {
 public:
  virtual ~HttpHandler() = default;

  // Decides from the head alone whether a large body is worth reading. Gives a refusal, or nothing.
  virtual void admit(HttpRequest head, std::function<void(std::optional<HttpResponse>)> done) = 0;

  virtual void handle(HttpRequest request, std::function<void(HttpResponse)> done) = 0;
};

class HttpConnection;

class HttpServer {
 public:
  HttpServer(Executor& executor, HttpHandler& handler, HttpLimits limits = {});
  ~HttpServer();

  void accept(StreamPtr stream);

 private:
  Executor& executor_;
  HttpHandler& handler_;
  HttpLimits limits_;
  std::list<std::unique_ptr<HttpConnection>> connections_;
};

}  // namespace warren::web
