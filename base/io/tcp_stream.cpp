#include "base/io/tcp_stream.hpp"

#include "base/io/ip_address.hpp"
#include "base/io/pump.hpp"

namespace warren {
namespace {

class TcpStream final : public Stream {
 public:
  TcpStream(EventLoop& loop, std::unique_ptr<Transport> transport, StreamInfo info) : info_(std::move(info)) {
    info_.tls_session = transport->tls_session();
    pump_ = std::make_shared<Pump>(loop, SocketState{.transport = std::move(transport)});
  }

  ~TcpStream() override {
    if (!destination_) pump_->close();
  }

  void start(StreamHandler& handler) override { pump().start(handler); }
  Buffer& outbox() override { return pump().outbox(); }
  void flush() override { pump().flush(); }
  void hurry() override { pump().hurry(); }
  std::size_t unsent_bytes() const override { return pump().outbox().size(); }
  void pause_reading() override { pump().pause_reading(); }
  void resume_reading() override { pump().resume_reading(); }
  void finish() override { pump().finish(); }
  const StreamInfo& info() const override { return info_; }

  void move_to(Executor& executor) override {
    pump().detach();
    destination_ = &EventLoop::of(executor);
  }

 private:
  // The first use after a move is on the new loop's thread, which is where its pump must be made.
  Pump& pump() const {
    if (destination_) pump_ = std::make_shared<Pump>(*std::exchange(destination_, nullptr), pump_->take_state());
    return *pump_;
  }

  StreamInfo info_;
  mutable std::shared_ptr<Pump> pump_;
  mutable EventLoop* destination_ = nullptr;
};

// A failure here means that the peer is gone already, which the first read will report.
StreamInfo prepare(boost::asio::ip::tcp::socket& socket, bool tls) {
  boost::system::error_code failure;
  std::ignore = socket.set_option(boost::asio::ip::tcp::no_delay(true), failure);
  std::ignore = socket.set_option(boost::asio::socket_base::keep_alive(true), failure);
  std::ignore = socket.non_blocking(true, failure);
  const auto local = socket.local_endpoint(failure);
  const auto remote = socket.remote_endpoint(failure);
  return {.local = {unmapped(local.address()).to_string(), local.port()},
          .remote = {unmapped(remote.address()).to_string(), remote.port()},
          .loopback = unmapped(remote.address()).is_loopback(),
          .tls = tls};
}

}  // namespace

StreamPtr accepted_stream(EventLoop& loop, boost::asio::ip::tcp::socket socket, const TlsContext* tls, bool plain_too,
                          const std::optional<boost::asio::ip::tcp::endpoint>& proxied_client) {
  StreamInfo info = prepare(socket, tls && !plain_too);
  if (proxied_client) attribute_to(info, proxied_client->address(), proxied_client->port());
  auto transport = tls ? tls->as_server(socket.release(), plain_too) : std::make_unique<Transport>(socket.release());
  return std::make_shared<TcpStream>(loop, std::move(transport), std::move(info));
}

StreamPtr connected_stream(EventLoop& loop, boost::asio::ip::tcp::socket socket, const TlsContext* tls,
                           const std::string& host) {
  StreamInfo info = prepare(socket, tls != nullptr);
  auto transport = tls ? tls->as_client(socket.release(), host) : std::make_unique<Transport>(socket.release());
  return std::make_shared<TcpStream>(loop, std::move(transport), std::move(info));
}

}  // namespace warren
