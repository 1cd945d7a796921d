#include "cluster/peers/peers.hpp"

namespace warren::cluster {

Peers::Peers(Network& network, Threads threads, Credentials credentials, ControlConnections::Settings settings,
             Events events)
    : threads_(std::move(threads)),
      events_(std::move(events)),
      silent_beats_max_(static_cast<int>(settings.silence / settings.heartbeat)),
      control_(network, threads_.control, credentials, settings,
               {.on_change = [this](const PeerStates& states) { on_change(states); },
                .on_message =
                    [this](NodeId from, Bytes message) {
                      received_.emplace_back(from, std::move(message));
                      pass_on_received_.request();
                    },
                .on_data_connection = [this](Hello peer,
                                             StreamPtr stream) { pass_to_loop(std::move(peer), std::move(stream)); }}),
      pass_on_received_(threads_.control, [this] { pass_on_received(); }) {
  const auto make_connections = [&](Executor& thread, std::uint32_t index) {
    const Credentials own{credentials.identity, credentials.secret, Random(credentials.random.next())};
    return std::make_unique<LoopConnections>(network, thread, index, own, payloads_);
  };
  for (Executor* loop : threads_.loops) {
    loop_connections_.push_back(make_connections(*loop, static_cast<std::uint32_t>(loop_connections_.size())));
  }
  own_connections_ = make_connections(threads_.owner, DataPurpose::consensus);
  own_connections_->start(*this);
}

Result<> Peers::listen(const Address& address) {
  listening_ = true;
  return control_.listen(address);
}

void Peers::start(const std::vector<DataConnectionHandler*>& handlers) {
  WARREN_CHECK(handlers.size() == loop_connections_.size(), "each loop has a handler");
  for (std::size_t i = 0; i < handlers.size(); ++i) loop_connections_[i]->start(*handlers[i]);
  post_to_control([this] { control_.start(); });
}

void Peers::direct(Targets targets) {
  if (targets == targets_given_) return;
  targets_given_ = targets;
  post_to_control([this, targets = std::move(targets)] {
    targets_ = targets;
    control_.set_cluster(targets.cluster, targets.level, targets.history);
    control_.set_contacts(targets.contacts);
    direct_loops();
  });
}

// Sending on the consensus thread's own connection avoids two hops between threads. Only members have such connections,
// and a peer shows that it reads them by dialling one too. Otherwise the message takes the control connection.
void Peers::send(NodeId to, Bytes message) {
  if (!own_connections_->connected_both_ways(to) || !own_connections_->understands(to, targets_given_.level)) {
    unsent_.emplace_back(to, std::move(message));
  } else if (!own_connections_->congested(to)) {
    own_connections_->send(to, [&](wire::Writer& out) { out(message); });
  }
}

void Peers::flush() {
  own_connections_->hurry();
  if (unsent_.empty()) return;
  post_to_control([this, messages = std::exchange(unsent_, {})] {
    for (const auto& [to, message] : messages) control_.send(to, message);
  });
}

void Peers::reject(NodeId from, std::string_view what, std::string_view cause) {
  own_connections_->reject(from, what, cause);
  post_to_control(
      [this, from, what = std::string(what), cause = std::string(cause)] { control_.reject(from, what, cause); });
}

void Peers::set_condition(bool troubled, bool stopping) {
  post_to_control([this, troubled, stopping] { control_.set_condition(troubled, stopping); });
}

void Peers::set_generation(std::uint64_t generation) {
  post_to_control([this, generation] { control_.set_generation(generation); });
}

void Peers::note_progress() {
  own_connections_->exchange_heartbeats(silent_beats_max_);
  post_to_control([this] { control_.note_progress(); });
}

void Peers::withdraw() {
  post_to_control([this] { control_.withdraw(); });
}

void Peers::post_to_control(Task task) {
  if (listening_) threads_.control.post(lifetime_.guard(std::move(task)));
}

void Peers::on_frame(NodeId from, Bytes frame, std::span<const wire::Borrowed> /*payloads*/) {
  const auto message = wire::parse<Bytes>(frame);
  if (!message) return own_connections_->reject(from, "a frame", message.error().message);
  events_.on_message(from, *message);
}

void Peers::pass_on_received() {
  if (received_.empty()) return;
  threads_.owner.post(lifetime_.guard([this, messages = std::exchange(received_, {})] {
    for (const auto& [from, message] : messages) events_.on_message(from, message);
  }));
}

void Peers::on_change(const PeerStates& states) {
  pass_on_received();
  states_ = states;
  direct_loops();
  threads_.owner.post(lifetime_.guard([this, states] { events_.on_change(states); }));
}

void Peers::direct_loops() {
  std::vector<Identity> peers;
  for (const NodeId member : targets_.members) {
    if (const PeerState* peer = states_.reached(member)) peers.push_back(peer->identity);
  }
  if (peers == data_peers_) return;
  data_peers_ = peers;
  const auto tell = [&](Executor& thread, LoopConnections& connections) {
    thread.post(
        lifetime_.guard([&connections, cluster = targets_.cluster, peers] { connections.set_peers(cluster, peers); }));
  };
  tell(threads_.owner, *own_connections_);
  for (std::size_t i = 0; i < loop_connections_.size(); ++i) tell(*threads_.loops[i], *loop_connections_[i]);
}

void Peers::pass_to_loop(Hello peer, StreamPtr stream) {
  if (!peer.data) return;
  const auto pass = [&](Executor& thread, LoopConnections& connections) {
    stream->move_to(thread);
    thread.post(lifetime_.guard(
        [&connections, peer, stream = std::move(stream)]() mutable { connections.adopt(peer, std::move(stream)); }));
  };
  if (peer.data->loop == DataPurpose::consensus) return pass(threads_.owner, *own_connections_);
  if (loop_connections_.empty()) return;
  const std::size_t i = peer.data->loop % loop_connections_.size();
  pass(*threads_.loops[i], *loop_connections_[i]);
}

}  // namespace warren::cluster
