#include "cluster/peers/peers.hpp"

namespace warren::cluster {

Peers::Peers(Network& network, Threads threads, Credentials credentials, ControlLinks::Settings settings, Events events)
    : threads_(std::move(threads)),
      events_(std::move(events)),
      silent_beats_max_(static_cast<int>(settings.silence / settings.heartbeat)),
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
  const auto make_links = [&](Executor& thread, std::uint32_t index) {
    const Credentials own{credentials.identity, credentials.secret, Random(credentials.random.next())};
    return std::make_unique<LoopLinks>(network, thread, index, own);
  };
  for (Executor* loop : threads_.loops) {
    loop_links_.push_back(make_links(*loop, static_cast<std::uint32_t>(loop_links_.size())));
  }
  own_links_ = make_links(threads_.owner, DataPurpose::consensus);
  own_links_->start(*this);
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
    control_.set_cluster(directions.cluster, directions.level, directions.history);
    control_.set_contacts(directions.contacts);
    direct_loops();
  });
}

// The owner's own links spare a message two changes of thread. Only members have them, and a peer shows that it reads
// them by dialling one too. All else goes by the control links.
void Peers::send(NodeId to, Bytes message) {
  if (!own_links_->linked_both_ways(to) || !own_links_->understands(to, directions_given_.level)) {
    unsent_.emplace_back(to, std::move(message));
  } else if (!own_links_->congested(to)) {
    own_links_->send(to, [&](wire::Writer& out) { out(message); });
  }
}

void Peers::flush() {
  own_links_->hurry();
  if (unsent_.empty()) return;
  post_to_control([this, messages = std::exchange(unsent_, {})] {
    for (const auto& [to, message] : messages) control_.send(to, message);
  });
}

void Peers::reject(NodeId from, std::string_view what, std::string_view cause) {
  own_links_->reject(from, what, cause);
  post_to_control(
      [this, from, what = std::string(what), cause = std::string(cause)] { control_.reject(from, what, cause); });
}

void Peers::set_condition(bool troubled, bool stopping) {
  post_to_control([this, troubled, stopping] { control_.set_condition(troubled, stopping); });
}

void Peers::note_progress() {
  own_links_->exchange_heartbeats(silent_beats_max_);
  post_to_control([this] { control_.note_progress(); });
}

void Peers::withdraw() {
  post_to_control([this] { control_.withdraw(); });
}

void Peers::post_to_control(Task task) {
  if (listening_) threads_.control.post(lifetime_.guard(std::move(task)));
}

void Peers::on_frame(NodeId from, Bytes frame) {
  const auto message = wire::parse<Bytes>(frame);
  if (!message) return own_links_->reject(from, "a frame", message.error().message);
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
  for (const NodeId member : directions_.members) {
    if (const PeerState* peer = states_.reached(member)) peers.push_back(peer->identity);
  }
  if (peers == data_peers_) return;
  data_peers_ = peers;
  const auto tell = [&](Executor& thread, LoopLinks& links) {
    thread.post(lifetime_.guard([&links, cluster = directions_.cluster, peers] { links.set_peers(cluster, peers); }));
  };
  tell(threads_.owner, *own_links_);
  for (std::size_t i = 0; i < loop_links_.size(); ++i) tell(*threads_.loops[i], *loop_links_[i]);
}

void Peers::pass_to_loop(Hello peer, StreamPtr stream) {
  if (!peer.data) return;
  const auto pass = [&](Executor& thread, LoopLinks& links) {
    stream->move_to(thread);
    thread.post(lifetime_.guard(
        [&links, peer, stream = std::move(stream)]() mutable { links.adopt(peer, std::move(stream)); }));
  };
  if (peer.data->loop == DataPurpose::consensus) return pass(threads_.owner, *own_links_);
  if (loop_links_.empty()) return;
  const std::size_t i = peer.data->loop % loop_links_.size();
  pass(*threads_.loops[i], *loop_links_[i]);
}

}  // namespace warren::cluster
