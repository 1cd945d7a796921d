// One HTTP request at a time, for a command that has nothing else to do meanwhile.
#pragma once

#include <string>
#include <string_view>

#include "base/io/event_loop.hpp"
#include "base/io/tcp_network.hpp"
#include "web/http/client.hpp"

namespace warren::cli {

class HttpClient {
 public:
  HttpClient(Address server, TcpNetwork::Options options, Duration timeout);

  // Blocks.
  Result<web::HttpResponse> send(const web::HttpRequest& request);

 private:
  web::HttpClient::Server server_;
  EventLoop loop_{"client"};
};

}  // namespace warren::cli
