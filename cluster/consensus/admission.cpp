#include "cluster/consensus/admission.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/log.hpp"
#include "cluster/consensus/level_raise.hpp"

namespace warren::cluster {

Admission::Admission(const ClusterConfig& config, TimePoint now) : config_(config), started_(now) {
  if (!config.join.empty()) return;
  for (const Founder& founder : config.founders) own_.founders.push_back(founder.name);
  std::ranges::sort(own_.founders);
}

void Admission::knock(const Situation& situation, const SendMessage& send) {
  for (const auto& [node, peer] : situation.peers.peers) {
    if (node == situation.self.node || !peer.reachable) continue;
    const bool new_link = std::exchange(knocked_on_link_[node], peer.serial) != peer.serial;
    if (new_link || situation.ticked) send(node, own_);
  }
}

void Admission::on_welcome(const Welcome& welcome, TimePoint now) {
  if (!welcome.members.empty()) welcome_.members = welcome.members;
  if (welcome.objection.empty()) return;
  if (welcome.objection != welcome_.objection) log::error("{}", welcome.objection);
  if (objection(now).empty()) first_objection_ = now;
  last_objection_ = now;
  welcome_.objection = welcome.objection;
}

std::string Admission::objection(TimePoint now) const {
  return now - last_objection_ < config_.timings.silence ? welcome_.objection : std::string();
}

bool Admission::is_second_of_its_name() const {
  return last_objection_ - first_objection_ > 2 * config_.timings.silence;
}

const PeerState* Admission::knocker_named(const std::string& name, const Situation& situation) const {
  for (const auto& [node, knock] : knocks_) {
    const PeerState* peer = situation.peers.reached(node);
    if (peer && peer->identity.name == name) return peer;
  }
  return nullptr;
}

std::optional<Configuration> Admission::founding(const Situation& situation) const {
  Configuration founding{situation.wall_time, {}};
  if (config_.alone()) {
    founding.servers.push_back({situation.self.node, config_.name, {}, true});
    founding.set_level(attainable_level(founding, situation.peers));
    return founding;
  }
  if (own_.founders.empty() || own_.founders.front() != config_.name) return std::nullopt;
  // A sole founder may have lost its disk since others joined it. They get a moment to dial in and say so.
  if (own_.founders.size() == 1 && situation.now - started_ < situation.timings.silence) return std::nullopt;

  for (const Founder& founder : config_.founders) {
    NodeId node = situation.self.node;
    if (founder.name != config_.name) {
      const PeerState* peer = knocker_named(founder.name, situation);
      if (!peer || knocks_.at(peer->identity.node).founders != own_.founders) return std::nullopt;
      node = peer->identity.node;
    }
    founding.servers.push_back({node, founder.name, founder.address, true});
  }
  founding.set_level(attainable_level(founding, situation.peers));
  return founding;
}

std::string Admission::waiting_for(const Situation& situation, const Origin& origin) const {
  if (origin.cluster)
    return "this node is waiting to be added to the cluster, which needs a majority of its members up";
  if (!config_.join.empty()) return "no member of the cluster has answered yet: check the addresses given to --join";

  std::vector<std::string> missing;
  for (const Founder& founder : config_.founders) {
    if (founder.name == config_.name) continue;
    const PeerState* peer = knocker_named(founder.name, situation);
    if (!peer) {
      missing.push_back(fmt::format("{} at {}", founder.name, founder.address.text()));
    } else if (knocks_.at(peer->identity.node).founders != own_.founders) {
      return fmt::format("{} was started with other founders than this node: give them the same --peers", founder.name);
    }
  }
  if (missing.empty()) return "the cluster is being founded";
  return fmt::format("a new cluster needs each of its founders once, and this node is waiting for {}",
                     fmt::join(missing, " and "));
}

Welcome Admission::welcome(NodeId knocker, const Origin& origin, const Situation& situation) {
  Welcome welcome{origin.founding, {}, {}};
  const PeerState* peer = situation.peers.find(knocker);
  for (const Seat& seat : situation.seating.seats) {
    welcome.members.push_back({seat.name, seat.address});
    if (peer && seat.id != knocker && seat.name == peer->identity.name && situation.holds_its_name(seat)) {
      welcome.objection =
          situation.seating.find_displaced(knocker)
              ? fmt::format(
                    "another node has taken the name {} while this one was away: stop it, and this one will return",
                    seat.name)
              : fmt::format("the cluster has a running member named {}: give this node another --name", seat.name);
    }
  }
  return welcome;
}

// For each name the first source wins: the operator's word, then the member's own, then what others saw of it.
std::vector<Contact> Admission::contacts(const Situation& situation, const Configuration& latest) const {
  const bool seated = situation.seating.find(situation.self.node) != nullptr;
  std::vector<Contact> contacts;
  const auto add = [&](const std::string& name, const Address& address) {
    const bool known = name == config_.name || std::ranges::count(contacts, name, &Contact::name) > 0;
    if (!known && can_be_dialled(address)) contacts.push_back({name, address});
  };
  for (const Founder& founder : config_.founders) {
    if (!seated || std::ranges::count(latest.servers, founder.name, &Server::name) > 0)
      add(founder.name, founder.address);
  }
  if (!seated) {
    for (const Contact& member : welcome_.members) add(member.name, member.address);
    for (const Address& address : config_.join) contacts.push_back({{}, address});
  }
  for (const Seat& seat : situation.seating.seats) add(seat.name, seat.address);
  for (const Server& server : latest.servers) add(server.name, server.address);

  // Until it has announced this start, it calls where it last ran. If it is a clone, the original answers there.
  const Seat* self = situation.seating.find(situation.self.node);
  if (self && self->boot && self->boot != situation.self.boot && can_be_dialled(self->address))
    contacts.push_back({self->name, self->address});
  return contacts;
}

}  // namespace warren::cluster
