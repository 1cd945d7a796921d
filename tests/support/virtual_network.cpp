#include "tests/support/virtual_network.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/random.hpp"

namespace warren::test {
namespace {

class VirtualSocket;
using SocketPtr = std::shared_ptr<VirtualSocket>;
using HostPair = std::pair<std::string, std::string>;

struct VirtualPort {
  Executor& executor;
  std::function<void(StreamPtr)> on_accept;
};

}  // namespace

struct VirtualNetwork::Fabric {
  VirtualTime& time;
  Random random;
  Options options;
  std::map<std::string, std::unique_ptr<Network>> hosts;
  std::map<std::pair<std::string, std::uint16_t>, std::weak_ptr<VirtualPort>> ports;
  std::vector<SocketPtr> sockets;
  std::set<HostPair> cuts;
  std::set<std::string> isolated;
  std::map<HostPair, std::uint64_t> bytes_sent;
  std::uint16_t last_port = 0;

  bool passes(const std::string& from, const std::string& to) const {
    return from == to || !(cuts.contains({from, to}) || isolated.contains(from) || isolated.contains(to));
  }
  Duration latency() {
    const auto spread = static_cast<std::uint64_t>((options.max_latency - options.min_latency).count());
    return options.min_latency + Duration(random.below(spread + 1));
  }
  std::vector<SocketPtr> open_between(const std::string& a, const std::string& b) const;
  void retransmit() const;
};

namespace {

// One end of a connection. As a kernel's socket does, it outlives its stream while it has something left to send.
class VirtualSocket : public std::enable_shared_from_this<VirtualSocket> {
 public:
  VirtualSocket(VirtualNetwork::Fabric& fabric, Executor& executor, StreamInfo info)
      : info(std::move(info)), fabric_(fabric), executor_(&executor) {}

  StreamInfo info;
  Buffer outbox;
  std::weak_ptr<VirtualSocket> peer;
  bool forgotten = false;  // By a firewall on the way.

  bool open() const { return executor_ != nullptr; }
  bool lives_on(const Executor& executor) const { return executor_ == &executor; }
  bool spent() const { return !open() && in_flight_.empty(); }

  void start(StreamHandler& handler) {
    handler_ = &handler;
    resume();
    flush();
  }
  void pause() { paused_ = true; }
  void resume() {
    paused_ = false;
    offer_again_ = true;
    soon(&VirtualSocket::read);
  }
  void flush() {
    if (!std::exchange(write_requested_, true)) soon(&VirtualSocket::write);
  }
  void finish() {
    finishing_ = true;
    flush();
  }
  void move_to(Executor& executor) {
    if (open()) executor_ = &executor;
    handler_ = nullptr;
    write_requested_ = false;
  }
  void close() {
    if (open()) transmit({});
    executor_ = nullptr;
  }
  void vanish() {
    in_flight_.clear();
    executor_ = nullptr;
  }
  void reset() {
    in_flight_.clear();
    end_ = std::make_error_code(std::errc::connection_reset);
    soon(&VirtualSocket::read);
  }

  void deliver() {
    const SocketPtr other = peer.lock();
    while (!forgotten && !in_flight_.empty() && in_flight_.front().due <= fabric_.time.now() &&
           fabric_.passes(info.local.host, info.remote.host)) {
      if (!other || !other->open()) {
        // A peer that closed in good order has its end of stream on the way, which says as much as a reset.
        if (other && !other->spent()) return in_flight_.clear();
        if (end_) return in_flight_.clear();
        if (fabric_.passes(info.remote.host, info.local.host)) reset();
        return;
      }
      other->receive(in_flight_.front().bytes);
      in_flight_.pop_front();
    }
  }

 private:
  struct Segment {
    TimePoint due;
    std::string bytes;  // Empty: the end of the stream.
  };

  void soon(void (VirtualSocket::*step)()) {
    if (!open()) return;
    executor_->post([weak = weak_from_this(), executor = executor_, step] {
      if (const SocketPtr self = weak.lock(); self && self->executor_ == executor) (*self.*step)();
    });
  }

  void transmit(std::string_view bytes) {
    TimePoint due = fabric_.time.now() + fabric_.latency();
    if (!in_flight_.empty()) due = std::max(due, in_flight_.back().due);
    in_flight_.push_back({due, std::string(bytes)});
    fabric_.bytes_sent[{info.local.host, info.remote.host}] += bytes.size();
    fabric_.time.at(due, [weak = weak_from_this()] {
      if (const SocketPtr self = weak.lock()) self->deliver();
    });
  }

  void write() {
    write_requested_ = false;
    std::string_view bytes = outbox.view().substr(0, fabric_.options.socket_buffer_bytes - unread_by_peer_);
    const std::size_t count = bytes.size();
    const std::uint64_t odds = fabric_.options.split_one_in;
    if (count > 1 && odds > 0 && fabric_.random.one_in(odds)) {
      const std::size_t first = 1 + fabric_.random.below(count - 1);
      transmit(bytes.substr(0, first));
      bytes.remove_prefix(first);
    }
    if (count > 0) transmit(bytes);
    unread_by_peer_ += count;
    outbox.consume(count);
    blocked_ = !outbox.empty();
    if (blocked_ || !handler_) return;
    if (finishing_) return report_end({});
    if (count > 0) handler_->on_drained();
  }

  void receive(std::string_view bytes) {
    if (end_) return;
    if (bytes.empty()) end_.emplace();
    arrived_.append(bytes);
    soon(&VirtualSocket::read);
  }

  void read() {
    if (!handler_) return;
    if (paused_) {
      if (end_ && *end_) report_end(*end_);
      return;
    }
    const bool news = std::exchange(offer_again_, false) || !arrived_.empty();
    if (const SocketPtr other = peer.lock()) {
      other->unread_by_peer_ -= arrived_.size();
      if (other->blocked_ && !arrived_.empty()) other->flush();
    }
    inbox_.append(arrived_.view());
    arrived_.clear();
    if (news && !inbox_.empty()) inbox_.consume(handler_->on_bytes(inbox_.view()));
    if (end_ && open() && handler_ && !paused_ && !offer_again_) report_end(*end_);
  }

  void report_end(std::error_code cause) {
    close();
    std::exchange(handler_, nullptr)->on_closed(cause);
  }

  VirtualNetwork::Fabric& fabric_;
  Executor* executor_;  // None once closed.
  StreamHandler* handler_ = nullptr;
  std::deque<Segment> in_flight_;
  Buffer arrived_;  // Counts against the sender's window.
  Buffer inbox_;    // Offered to the handler and not yet used.
  std::optional<std::error_code> end_;
  std::size_t unread_by_peer_ = 0;
  bool paused_ = false;
  bool offer_again_ = false;
  bool write_requested_ = false;
  bool blocked_ = false;
  bool finishing_ = false;
};

class VirtualStream final : public Stream {
 public:
  VirtualStream(SocketPtr socket, std::weak_ptr<VirtualNetwork::Fabric> fabric)
      : socket_(std::move(socket)), fabric_(std::move(fabric)) {}
  ~VirtualStream() override {
    if (!fabric_.expired()) socket_->close();
  }

  void start(StreamHandler& handler) override { socket_->start(handler); }
  Buffer& outbox() override { return socket_->outbox; }
  void flush() override { socket_->flush(); }
  std::size_t unsent_bytes() const override { return socket_->outbox.size(); }
  void pause_reading() override { socket_->pause(); }
  void resume_reading() override { socket_->resume(); }
  void finish() override { socket_->finish(); }
  void move_to(Executor& executor) override { socket_->move_to(executor); }
  const StreamInfo& info() const override { return socket_->info; }

 private:
  SocketPtr socket_;
  std::weak_ptr<VirtualNetwork::Fabric> fabric_;
};

struct VirtualListener final : Listener {
  std::shared_ptr<VirtualPort> port;
};

class VirtualHost final : public Network {
 public:
  VirtualHost(const std::shared_ptr<VirtualNetwork::Fabric>& fabric, std::string name)
      : fabric_(*fabric), weak_fabric_(fabric), name_(std::move(name)) {}

  Result<std::unique_ptr<Listener>> listen(Executor& executor, const Address& address,
                                           std::function<void(StreamPtr)> on_accept) override {
    auto& port = fabric_.ports[{name_, address.port}];
    if (!port.expired()) return Error{ErrorCode::Io, "cannot listen on " + address.text() + ": the port is taken"};
    auto listener = std::make_unique<VirtualListener>();
    port = listener->port = std::make_shared<VirtualPort>(VirtualPort{executor, std::move(on_accept)});
    return std::unique_ptr<Listener>(std::move(listener));
  }

  void connect(Executor& executor, const Address& address, Duration timeout,
               std::function<void(StreamPtr, std::error_code)> done) override {
    // The timer owns the attempt, which thus ends with the executor.
    const auto attempt = std::make_shared<Attempt>(Attempt{executor, address, std::move(done), {}});
    attempt->timer = executor.start_timer(executor.now() + timeout, [attempt] {
      if (attempt->done) std::exchange(attempt->done, {})(nullptr, std::make_error_code(std::errc::timed_out));
    });
    fabric_.time.after(2 * fabric_.latency(), lifetime_.guard([this, weak = std::weak_ptr(attempt)] {
      if (const auto pending = weak.lock()) answer(*pending);
    }));
  }

 private:
  struct Attempt {
    Executor& executor;
    Address address;
    std::function<void(StreamPtr, std::error_code)> done;
    TimerId timer;
  };

  void answer(Attempt& attempt) {
    const Address& remote = attempt.address;
    if (!fabric_.passes(name_, remote.host) || !fabric_.passes(remote.host, name_)) return;
    const auto port = fabric_.ports[{remote.host, remote.port}].lock();
    const StreamPtr stream = port ? establish(attempt.executor, remote, port) : nullptr;
    attempt.executor.cancel_timer(attempt.timer);
    attempt.executor.post([stream, done = std::exchange(attempt.done, {})] {
      done(stream, stream ? std::error_code() : std::make_error_code(std::errc::connection_refused));
    });
  }

  StreamPtr establish(Executor& executor, const Address& remote, const std::shared_ptr<VirtualPort>& port) {
    const Address local{name_, ++fabric_.last_port};
    const bool loopback = name_ == remote.host;
    const auto near = std::make_shared<VirtualSocket>(fabric_, executor, StreamInfo{local, remote, loopback});
    const auto far = std::make_shared<VirtualSocket>(fabric_, port->executor, StreamInfo{remote, local, loopback});
    near->peer = far;
    far->peer = near;
    std::erase_if(fabric_.sockets, [](const SocketPtr& socket) { return socket->spent(); });
    fabric_.sockets.insert(fabric_.sockets.end(), {near, far});
    port->executor.post([weak = std::weak_ptr(port), stream = std::make_shared<VirtualStream>(far, weak_fabric_)] {
      if (const auto listening = weak.lock()) listening->on_accept(stream);
    });
    return std::make_shared<VirtualStream>(near, weak_fabric_);
  }

  VirtualNetwork::Fabric& fabric_;
  std::weak_ptr<VirtualNetwork::Fabric> weak_fabric_;
  std::string name_;
  Lifetime lifetime_;
};

void reset_both_ends(const SocketPtr& socket) {
  socket->reset();
  if (const SocketPtr other = socket->peer.lock()) other->reset();
}

}  // namespace

std::vector<SocketPtr> VirtualNetwork::Fabric::open_between(const std::string& a, const std::string& b) const {
  std::vector<SocketPtr> found;
  for (const SocketPtr& socket : sockets) {
    if (socket->open() && socket->info.local.host == a && socket->info.remote.host == b) found.push_back(socket);
  }
  return found;
}

void VirtualNetwork::Fabric::retransmit() const {
  for (const SocketPtr& socket : sockets) socket->deliver();
}

VirtualNetwork::VirtualNetwork(VirtualTime& time, std::uint64_t seed) : VirtualNetwork(time, seed, {}) {}

VirtualNetwork::VirtualNetwork(VirtualTime& time, std::uint64_t seed, Options options)
    : fabric_(std::make_shared<Fabric>(Fabric{time, Random(seed), options})) {}

VirtualNetwork::~VirtualNetwork() = default;

Network& VirtualNetwork::host(const std::string& name) {
  auto& host = fabric_->hosts[name];
  if (!host) host = std::make_unique<VirtualHost>(fabric_, name);
  return *host;
}

void VirtualNetwork::cut(const std::string& a, const std::string& b) {
  fabric_->cuts.emplace(a, b);
  fabric_->cuts.emplace(b, a);
}

void VirtualNetwork::cut_one_way(const std::string& from, const std::string& to) { fabric_->cuts.emplace(from, to); }

void VirtualNetwork::mend(const std::string& a, const std::string& b) {
  fabric_->cuts.erase({a, b});
  fabric_->cuts.erase({b, a});
  fabric_->retransmit();
}

void VirtualNetwork::isolate(const std::string& name) { fabric_->isolated.insert(name); }

void VirtualNetwork::rejoin(const std::string& name) {
  fabric_->isolated.erase(name);
  fabric_->retransmit();
}

void VirtualNetwork::mend_all() {
  fabric_->cuts.clear();
  fabric_->isolated.clear();
  fabric_->retransmit();
}

std::size_t VirtualNetwork::reset(const std::string& a, const std::string& b) {
  const auto sockets = fabric_->open_between(a, b);
  std::ranges::for_each(sockets, reset_both_ends);
  return sockets.size();
}

void VirtualNetwork::reset_one(const std::string& a, const std::string& b) {
  const auto sockets = fabric_->open_between(a, b);
  if (!sockets.empty()) reset_both_ends(sockets[fabric_->random.below(sockets.size())]);
}

void VirtualNetwork::forget_connections_of(const Executor& executor) {
  for (const SocketPtr& socket : fabric_->sockets) {
    if (!socket->lives_on(executor)) continue;
    socket->forgotten = true;
    if (const SocketPtr other = socket->peer.lock()) other->forgotten = true;
  }
}

void VirtualNetwork::kill(const std::string& name) {
  std::erase_if(fabric_->ports, [&](const auto& port) { return port.first.first == name; });
  for (const SocketPtr& socket : fabric_->sockets) {
    if (socket->info.local.host == name) socket->close();
  }
}

void VirtualNetwork::cut_power(const std::string& name) {
  kill(name);
  isolate(name);
  for (const SocketPtr& socket : fabric_->sockets) {
    if (socket->info.local.host == name) socket->vanish();
  }
}

std::uint64_t VirtualNetwork::bytes_sent(const std::string& from, const std::string& to) const {
  const auto found = fabric_->bytes_sent.find({from, to});
  return found == fabric_->bytes_sent.end() ? 0 : found->second;
}

}  // namespace warren::test
