// A bridge's session in this cluster. It is a client connection without a socket: it is listed with the others, obeys
// the same limits, and ends when its user or vhost is deleted. The loop's Registry owns it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/bridges/endpoints/endpoint.hpp"
#include "server/session/channel.hpp"
#include "server/session/session.hpp"

namespace warren::server::bridges {

class LocalConnection final : public session::Connection {
 public:
  class Owner : public session::ChannelHandler {
   public:
    virtual void on_failure(const Error& error) = 0;
    virtual void on_connection_gone() = 0;
  };

  // The connection keeps its owner alive until it has closed.
  LocalConnection(const Context& context, const EndpointOptions& options, std::shared_ptr<Owner> owner);
  ~LocalConnection() override { owner_->on_connection_gone(); }

  void open(Task done);
  void close(Task done);

  // Null until it has opened.
  session::Channel* channel() { return channel_.get(); }

  session::Session& session() override { return session_; }
  bool is_open() const override { return channel_ && !closing_; }
  void force_close(std::string_view reason) override;
  void on_node_changed() override { owner_->request_end_of_batch(); }
  session::ConnectionReport report() const override;
  void add_to(session::VhostTraffic& traffic) const override;

 private:
  void log_in(Completion<Principal> done);

  session::Registry& registry_;
  const EndpointOptions options_;
  const WallTime connected_at_;
  std::shared_ptr<Owner> owner_;
  session::Session session_;
  std::unique_ptr<session::Channel> channel_;
  bool closing_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::server::bridges
