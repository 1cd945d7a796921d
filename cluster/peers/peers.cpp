#include "cluster/peers/peers.hpp"

namespace warren::cluster {

Peers::Peers(Network& network, Threads threads, Credentials credentials, ControlLinks::Settings settings, Events events)
    : threads_(std::move(threads)),
      events_(std::move(events)),
      control_(
          network, threads_.control, credentials, settings,
          {.on_change = [this](const PeerStates& states) { on_change(states); },
           .on_message =
               [this](NodeId from, Bytes message) {
                 received_.emplace_back(from, std::move(message));
                 pass_on_received_.request();
               },
           .on_data_link = [this](Hello peer, StreamPtr stream) { pass_to_loop(std::move(peer), std::move(stream)); }}),
      pass_on_received_(threads_.control, [this] { pass_on_received(); }) {
  for (Executor* loop : threads_.loops) {
    const Credentials own{credentials.identity, credentials.secret, Random(credentials.random.next())};
    const auto index = static_cast<std::uint32_t>(loop_links_.size());
    loop_links_.push_back(std::make_unique<LoopLinks>(network, *loop, index, own));
  }
}

Result<> Peers::listen(const Address& address) {
  listening_ = true;
  return control_.listen(address);
}

void Peers::start(const std::vector<DataLinkHandler*>& handlers) {
  WARREN_CHECK(handlers.size() == loop_links_.size(), "each loop has a handler");
  for (std::size_t i = 0; i < handlers.size(); ++i) loop_links_[i]->start(*handlers[i]);
  post_to_control([this] { control_.start(); });
}

void Peers::direct(Directions directions) {
  if (directions == directions_given_) return;
  directions_given_ = directions;
  post_to_control([this, directions = std::move(directions)] {
    directions_ = directions;
    control_.set_cluster(directions.cluster);
    control_.set_contacts(directions.contacts);
    direct_loops();
  });
}

void Peers::flush() {
  if (unsent_.empty()) return;
  post_to_control([this, messages = std::exchange(unsent_, {})] {
    for (const auto& [to, message] : messages) control_.send(to, message);
  });
}

void Peers::set_condition(bool troubled, bool stopping) {
  post_to_control([this, troubled, stopping] { control_.set_condition(troubled, stopping); });
}

void Peers::note_progress() {
  post_to_control([this] { control_.note_progress(); });
}

void Peers::post_to_control(Task task) {
  if (listening_) threads_.control.post(lifetime_.guard(std::move(task)));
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
  for (const NodeId member : directions_.members) {
    if (const PeerState* peer = states_.reached(member)) peers.push_back(peer->identity);
  }
  if (peers == data_peers_) return;
  data_peers_ = peers;
  for (std::size_t i = 0; i < loop_links_.size(); ++i) {
    threads_.loops[i]->post(lifetime_.guard(
        [this, i, cluster = directions_.cluster, peers] { loop_links_[i]->set_peers(cluster, peers); }));
  }
}

void Peers::pass_to_loop(Hello peer, StreamPtr stream) {
  if (loop_links_.empty() || !peer.data) return;
  const std::size_t i = peer.data->loop % loop_links_.size();
  stream->move_to(*threads_.loops[i]);
  threads_.loops[i]->post(lifetime_.guard([this, i, peer = std::move(peer), stream = std::move(stream)]() mutable {
    loop_links_[i]->adopt(peer, std::move(stream));
  }));
}

}  // namespace warren::cluster
