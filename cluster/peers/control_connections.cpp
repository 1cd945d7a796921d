#include "cluster/peers/control_connections.hpp"

#include <algorithm>
#include <variant>

#include "base/log.hpp"
#include "base/text.hpp"

namespace warren::cluster {
namespace {

using ControlFrame = std::variant<Heartbeat, Bytes>;

constexpr int reopen_ticks = 2;
constexpr int dial_back_ticks = 5;

// A node that is refused dials again each second.
constexpr Duration rival_timeout = 5s;

// A node that is just ending may close one connection without an answer, but not so many in a row.
constexpr int hang_ups_before_logging = 3;

constexpr std::string_view tls_advice = "Check cluster-tls, tls-ca and the certificate on both nodes";

// Past these, the oldest handshake is dropped, and a message is dropped (Raft sends it again).
constexpr std::size_t max_inbound_connections = 1024;
constexpr std::size_t max_control_backlog_bytes = std::size_t{64} * 1024 * 1024;

}  // namespace

ControlConnections::ControlConnections(Network& network, Executor& executor, Credentials credentials, Settings settings,
                                       Events events)
    : network_(network),
      executor_(executor),
      credentials_(std::move(credentials)),
      settings_(settings),
      silent_tick_limit_(static_cast<int>(settings.silence / settings.heartbeat)),
      events_(std::move(events)),
      ticker_(executor) {}

Result<> ControlConnections::listen(const Address& address) {
  auto listener = network_.listen(executor_, address, [this](StreamPtr stream) { accept(std::move(stream)); });
  WARREN_TRY(listener);
  listener_ = std::move(*listener);
  return {};
}

void ControlConnections::start() { tick(); }

void ControlConnections::set_contacts(std::vector<Contact> contacts) {
  contacts_ = std::move(contacts);
  update_diallers();
  publish();
}

void ControlConnections::set_cluster(ClusterId cluster, FeatureLevel level, BootHistory history) {
  credentials_.identity.cluster = cluster;
  credentials_.history = std::move(history);
  const bool rose = std::exchange(credentials_.level, level) != level;
  const auto unfit = [&](const PeerConnection* connection) {
    // A handshake that is under way announced the old level, so it ends if the level rose.
    if (!connection || !connection->open()) return rose;
    const Hello& peer = connection->peer();
    return peer.identity.release.highest < level || credentials_.history.contradicts(peer.identity.node, peer.history);
  };
  inbound_.remove_if([&](const Inbound& inbound) { return unfit(inbound.connection.get()); });
  for (auto& [address, outbound] : outbound_) {
    if (!unfit(outbound.dialler->connection())) continue;
    if (outbound.dialler->connection()) lose(outbound, "it no longer fits the cluster");
    outbound.dialler->restart();
  }
}

void ControlConnections::set_condition(bool troubled, bool stopping) {
  heartbeat_.troubled = troubled;
  heartbeat_.stopping = stopping;
  publish();
}

void ControlConnections::set_generation(std::uint64_t generation) {
  generation_ = generation;
  send_heartbeats();
}

void ControlConnections::note_progress() {
  ticks_without_progress_ = 0;
  if (std::exchange(heartbeat_.stalled, false)) publish();
}

void ControlConnections::withdraw() {
  heartbeat_.stalled = true;
  publish();
}

void ControlConnections::send(NodeId to, const Bytes& message) {
  for (const auto& [address, outbound] : outbound_) {
    PeerConnection* connection = outbound.dialler->connection();
    if (!connection || connection->peer().identity.node != to) continue;
    if (connection->unsent_bytes() > max_control_backlog_bytes) return;
    return connection->send([&](wire::Writer& out) { out(ControlFrame(message)); });
  }
}

void ControlConnections::reject(NodeId from, std::string_view what, std::string_view cause) {
  for (const Inbound& inbound : inbound_) {
    if (inbound.connection->open() && inbound.connection->peer().identity.node == from)
      inbound.connection->reject(what, cause);
  }
}

void ControlConnections::tick() {
  ticker_.start(settings_.heartbeat, [this] { tick(); });
  if (++ticks_without_progress_ > silent_tick_limit_ && !std::exchange(heartbeat_.stalled, true)) {
    log::warning("the consensus thread has made no progress for {:.1f} s: is the disk stuck?",
                 seconds_in(settings_.silence));
  }
  for (auto& [address, outbound] : outbound_) tick_outbound(outbound);
  tick_inbound();
  update_diallers();
  send_heartbeats();
  publish();
}

void ControlConnections::tick_outbound(Outbound& outbound) {
  if (outbound.grace_ticks == 1) lose(outbound, "its connection was reset");
  if (outbound.grace_ticks > 0) --outbound.grace_ticks;
  PeerConnection* connection = outbound.dialler->connection();
  if (!connection || connection->count_silent_tick() <= silent_tick_limit_) return;
  outbound.dialler->restart();
  lose(outbound, fmt::format("silent for {:.1f} s", seconds_in(settings_.silence)));
}

void ControlConnections::tick_inbound() {
  inbound_.remove_if([this](Inbound& inbound) {
    if (!inbound.connection->open() || inbound.connection->peer().data) return false;
    if (inbound.held) {
      review_held(inbound);
      return inbound.connection->count_silent_tick() > silent_tick_limit_;
    }
    if (states_.reached(inbound.connection->peer().identity.node)) inbound.unanswered_ticks = 0;
    // The peer reaches us, but we do not reach it at the address that we know. Dial the address that it gave.
    if (++inbound.unanswered_ticks > dial_back_ticks) inbound.dial_back = true;
    return inbound.connection->count_silent_tick() > silent_tick_limit_;
  });
}

void ControlConnections::update_diallers() {
  std::map<std::string, Address> wanted;
  for (const Contact& contact : contacts_) wanted.emplace(contact.address.text(), contact.address);
  for (const Inbound& inbound : inbound_) {
    const Address& address = inbound.connection->peer().identity.address;
    if (inbound.dial_back) wanted.emplace(address.text(), address);
  }
  for (const auto& [text, address] : wanted) {
    if (!outbound_.contains(text)) add_dialler(address);
  }
  // A connection that works is kept: a member may have just changed its address, or have to be told that it was
  // removed.
  std::erase_if(outbound_, [&](const auto& entry) { return !wanted.contains(entry.first) && !entry.second.node; });
}

void ControlConnections::add_dialler(const Address& address) {
  Outbound& outbound = outbound_[address.text()];
  Dialler::Events events{
      .purpose = [] { return std::nullopt; },
      .on_open = [this](PeerConnection& connection) { send_heartbeat(connection); },
      .on_frame = [this, &outbound](const Bytes& frame) { on_outbound_frame(outbound, frame); },
      .on_end = [this, &outbound](Dialler::End end, const auto& refusal) { on_outbound_end(outbound, end, refusal); },
  };
  outbound.dialler = std::make_unique<Dialler>(network_, executor_, credentials_, address, std::move(events));
}

void ControlConnections::on_outbound_frame(Outbound& outbound, const Bytes& frame) {
  const auto decoded = wire::parse<ControlFrame>(frame);
  if (!decoded) return outbound.dialler->connection()->reject("a heartbeat", decoded.error().message);
  const Heartbeat* heartbeat = std::get_if<Heartbeat>(&*decoded);
  if (!heartbeat) return;

  const Identity& identity = outbound.dialler->connection()->peer().identity;
  if (outbound.node != identity.node) lose(outbound, "another node answers at its address");
  PeerState& peer = states_.peers[identity.node];
  if (!outbound.node || outbound.grace_ticks > 0) {
    if (!peer.reachable) log::info("{} is reachable at {}", identity.name, outbound.dialler->address().text());
    peer = {.identity = identity, .reachable = true, .serial = peer.serial + 1};
    peer.identity.address = outbound.dialler->address();
    outbound.node = identity.node;
    outbound.grace_ticks = 0;
    outbound.hang_ups = 0;
    outbound.clock = {};
    refusals_.forget(identity.name);
    refusals_.forget(peer.identity.address.host);
    refusals_.forget(peer.identity.address.text());
    std::erase_if(states_.peers, [&](const auto& other) {
      return !other.second.reachable && other.second.identity.name == identity.name;
    });
  }
  peer.heartbeat = *heartbeat;
  if (const auto generation = std::exchange(peer.heartbeat.generation, 0))
    generations_seen_[identity.node] = {identity.boot, generation};
  if (const auto sent_at = std::exchange(peer.heartbeat.sent_at, std::nullopt)) {
    outbound.clock.add_heartbeat(*sent_at, executor_.wall_time());
    peer.clock_offset = outbound.clock.estimate();
  }
  publish();
}

void ControlConnections::on_outbound_end(Outbound& outbound, Dialler::End end, const std::optional<Refusal>& refusal) {
  if (end == Dialler::End::Lost) {
    if (outbound.node && outbound.grace_ticks == 0) outbound.grace_ticks = reopen_ticks;
    return;
  }
  if (outbound.node) {
    PeerState& peer = states_.peers[outbound.node];
    peer.dead = true;
    peer.exited = peer.heartbeat.stopping;
    lose(outbound, "its connection was reset and cannot be reopened");
  }
  outbound.hang_ups = refusal && refusal->cause == Refusal::Cause::HungUp ? outbound.hang_ups + 1 : 0;
  if (refusal) log_refusal(outbound, *refusal);
  publish();
}

void ControlConnections::lose(Outbound& outbound, const std::string& cause) {
  outbound.grace_ticks = 0;
  const NodeId node = std::exchange(outbound.node, {});
  if (!node) return;
  PeerState& peer = states_.peers[node];
  const auto other = std::ranges::find(outbound_, node, [](const auto& entry) { return entry.second.node; });
  if (other != outbound_.end()) {
    peer.identity.address = other->second.dialler->address();
    return;
  }
  peer.reachable = false;
  if (peer.exited) return log::info("{} has stopped", peer.identity.name);
  log::warning("{} is unreachable: {}", peer.identity.name, cause);
}

void ControlConnections::accept(StreamPtr stream) {
  if (inbound_.size() >= max_inbound_connections) {
    const auto oldest =
        std::ranges::find_if(inbound_, [](const Inbound& inbound) { return !inbound.connection->open(); });
    if (oldest == inbound_.end()) return;
    inbound_.erase(oldest);
  }
  inbound_.push_back(
      {std::make_unique<PeerConnection>(executor_, std::move(stream), static_cast<PeerConnectionOwner&>(*this),
                                        credentials_, Handshake::Side::Acceptor)});
}

void ControlConnections::on_open(PeerConnection& connection) {
  if (connection.peer().data) return hand_over(connection);
  Inbound& inbound =
      *std::ranges::find(inbound_, &connection, [](const Inbound& each) { return each.connection.get(); });
  inbound.held = connection_to_another_boot(connection.peer().identity) != nullptr;
  // If the earlier process is gone, writing to it ends its connection at once.
  if (inbound.held) return send_heartbeats();
  admit(inbound);
  update_diallers();
  publish();
}

const PeerConnection* ControlConnections::connection_to_another_boot(const Identity& peer) const {
  for (const auto& [address, outbound] : outbound_) {
    const PeerConnection* connection = outbound.dialler->connection();
    if (connection && connection->peer().identity.node == peer.node && connection->peer().identity.boot != peer.boot)
      return connection;
  }
  return nullptr;
}

void ControlConnections::admit(Inbound& inbound) {
  const Identity& peer = inbound.connection->peer().identity;
  inbound.held = false;
  inbound.dial_back = std::ranges::count(contacts_, peer.name, &Contact::name) == 0;
  send_full_heartbeat(*inbound.connection);
  hurry_towards(peer);
}

// Decides about a connection that is held because another process has the same node id. If that earlier process falls
// silent, the node has restarted. If it keeps answering, the new one is a clone.
void ControlConnections::review_held(Inbound& inbound) {
  const Identity& peer = inbound.connection->peer().identity;
  const PeerConnection* earlier = connection_to_another_boot(peer);
  if (!earlier) return admit(inbound);
  if (++inbound.unanswered_ticks < dial_back_ticks || earlier->silent_ticks() > reopen_ticks) return;
  refusals_.add(
      peer.address.text(),
      fmt::format("a second process runs on a copy of the data directory of {}: stop it", text::printable(peer.name)),
      executor_.now());
}

// The peer has just dialled us, so it is up. Dial it now instead of waiting for a retry timer.
void ControlConnections::hurry_towards(const Identity& peer) {
  for (auto& [text, outbound] : outbound_) {
    const Address& address = outbound.dialler->address();
    if (address != peer.address && std::ranges::count(contacts_, Contact{peer.name, address}) == 0) continue;
    const PeerConnection* connection = outbound.dialler->connection();
    if (!connection) outbound.dialler->hurry();
  }
}

void ControlConnections::on_frame(PeerConnection& connection, Bytes frame) {
  auto decoded = wire::parse<ControlFrame>(frame);
  if (!decoded) return connection.reject("a frame", decoded.error().message);
  Bytes* message = std::get_if<Bytes>(&*decoded);
  if (message && !connection_to_another_boot(connection.peer().identity))
    events_.on_message(connection.peer().identity.node, std::move(*message));
}

void ControlConnections::on_end(PeerConnection& connection) {
  if (const auto& refusal = connection.refusal()) log_refusal(*refusal);
  inbound_.remove_if([&](const Inbound& inbound) { return inbound.connection.get() == &connection; });
  publish();
}

// Passes a data connection on to its thread. This needs a task of its own, because a stream cannot be moved from inside
// on_bytes().
void ControlConnections::hand_over(PeerConnection& connection) {
  connection.hold();
  executor_.post(lifetime_.guard([this] {
    inbound_.remove_if([this](Inbound& inbound) {
      if (!inbound.connection->open() || !inbound.connection->peer().data) return false;
      events_.on_data_connection(inbound.connection->peer(), inbound.connection->release());
      return true;
    });
  }));
}

void ControlConnections::log_refusal(const Outbound& outbound, const Refusal& refusal) {
  const std::string address = outbound.dialler->address().text();
  const auto contact = std::ranges::find(contacts_, outbound.dialler->address(), &Contact::address);
  const bool named = contact != contacts_.end() && !contact->name.empty();
  const std::string peer = fmt::format("{} at {}", named ? contact->name : "the node", address);
  const auto add = [&](const std::string& cause) { refusals_.add(address, cause, executor_.now()); };
  switch (refusal.cause) {
    case Refusal::Cause::Original:
      states_.original_runs = true;
      return;
    case Refusal::Cause::Mismatch:
    case Refusal::Cause::OtherCluster:
    case Refusal::Cause::LaterPast:
      return refusals_.add(refusal.name, refusal.text, executor_.now());
    case Refusal::Cause::Stranger:
      return add(fmt::format("what answers at {} is not a Warren node's cluster port", address));
    case Refusal::Cause::Tls:
      return add(fmt::format("cannot connect to {}: {}. {}", peer, refusal.text, tls_advice));
    case Refusal::Cause::HungUp:
      if (outbound.hang_ups < hang_ups_before_logging) return;
      return add(fmt::format("{} hangs up without an answer, as when only one end speaks TLS. {}", peer, tls_advice));
    case Refusal::Cause::Self:
      return;
  }
}

// Logs why an inbound connection was refused. The causes left out here are those of port scans and health checks.
void ControlConnections::log_refusal(const Refusal& refusal) {
  if (refusal.cause == Refusal::Cause::Original) states_.original_runs = true;
  const bool other_cluster = refusal.cause == Refusal::Cause::OtherCluster;
  const bool is_rival = other_cluster || refusal.cause == Refusal::Cause::LaterPast;
  if (is_rival) {
    states_.rival = {other_cluster ? Rival::Kind::OtherCluster : Rival::Kind::LaterPast, refusal.name};
    rival_seen_ = executor_.now();
  }
  if (is_rival || refusal.cause == Refusal::Cause::Mismatch) refusals_.add(refusal.name, refusal.text, executor_.now());
  if (refusal.cause != Refusal::Cause::Tls) return;
  refusals_.add(refusal.name,
                fmt::format("a connection from {} failed: {}. {}", refusal.name, refusal.text, tls_advice),
                executor_.now());
}

void ControlConnections::send_heartbeat(PeerConnection& connection) const {
  connection.send([this](wire::Writer& out) { out(ControlFrame(heartbeat_)); });
}

// Used on connections that the peer dialled, since those are the only ones on which it reads heartbeats.
void ControlConnections::send_full_heartbeat(PeerConnection& connection) const {
  Heartbeat heartbeat = heartbeat_;
  const Identity& peer = connection.peer().identity;
  if (std::min(credentials_.level, peer.release.highest) >= feature::directory_proofs) {
    heartbeat.sent_at = executor_.wall_time();
    heartbeat.generation = generation_;
    const auto seen = generations_seen_.find(peer.node);
    if (seen != generations_seen_.end() && seen->second.boot != peer.boot) heartbeat.your_last_run = seen->second;
  }
  connection.send([&](wire::Writer& out) { out(ControlFrame(std::move(heartbeat))); });
}

void ControlConnections::send_heartbeats() {
  heartbeat_sent_ = heartbeat_;
  for (const auto& [address, outbound] : outbound_) {
    if (PeerConnection* connection = outbound.dialler->connection()) send_heartbeat(*connection);
  }
  for (const Inbound& inbound : inbound_) {
    if (inbound.connection->open() && !inbound.connection->peer().data && !inbound.held)
      send_full_heartbeat(*inbound.connection);
  }
}

void ControlConnections::publish() {
  if (executor_.now() - rival_seen_ > rival_timeout) states_.rival.reset();
  states_.refusals = refusals_.current(executor_.now());
  if (states_ != published_) {
    published_ = states_;
    heartbeat_.reaches = states_.reachable();
    events_.on_change(states_);
  }
  if (heartbeat_ != heartbeat_sent_) send_heartbeats();
}

}  // namespace warren::cluster
