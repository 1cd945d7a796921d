#include "base/io/proxied_socket.hpp"

#include <boost/asio/buffer.hpp>
#include <memory>
#include <string>

#include "base/io/proxy_header.hpp"

namespace warren {
namespace {

constexpr Duration proxy_header_timeout = 5s;

// The task of its deadline timer keeps it alive.
class ProxyHeaderReader : public std::enable_shared_from_this<ProxyHeaderReader> {
 public:
  ProxyHeaderReader(Executor& executor, boost::asio::ip::tcp::socket socket,
                    std::function<void(Result<ProxiedSocket>)> done)
      : executor_(executor), socket_(std::move(socket)), done_(std::move(done)) {}

  void start() {
    deadline_ = executor_.start_timer(executor_.now() + proxy_header_timeout, [self = shared_from_this()] {
      self->done_(Error{ErrorCode::Unavailable, "its PROXY header did not arrive within 5 s"});
    });
    read_more();
  }

 private:
  void read_more() {
    header_.resize(received_ + proxy_header_bytes_missing(header_));
    if (header_.size() == received_) return conclude();
    socket_.async_read_some(boost::asio::buffer(header_) + received_,
                            [weak = weak_from_this()](boost::system::error_code failure, std::size_t bytes) {
                              if (const auto self = weak.lock()) self->on_read(failure, bytes);
                            });
  }

  void on_read(boost::system::error_code failure, std::size_t bytes) {
    header_.resize(received_ += bytes);
    if (!failure) return read_more();
    received_ == 0 ? executor_.cancel_timer(deadline_) : conclude();
  }

  void conclude() {
    executor_.cancel_timer(deadline_);
    const auto client = parse_proxy_header(header_);
    client ? done_(ProxiedSocket{std::move(socket_), *client}) : done_(client.error());
  }

  Executor& executor_;
  std::string header_;
  std::size_t received_ = 0;
  boost::asio::ip::tcp::socket socket_;
  std::function<void(Result<ProxiedSocket>)> done_;
  TimerId deadline_;
};

}  // namespace

void read_proxy_header(Executor& executor, boost::asio::ip::tcp::socket socket,
                       std::function<void(Result<ProxiedSocket>)> done) {
  std::make_shared<ProxyHeaderReader>(executor, std::move(socket), std::move(done))->start();
}

}  // namespace warren
