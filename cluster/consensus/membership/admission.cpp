#include "cluster/consensus/membership/admission.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/log.hpp"
#include "cluster/consensus/membership/level_raise.hpp"

namespace warren::cluster {

Admission::Admission(const ClusterConfig& config, TimePoint now) : config_(config), started_(now) {
  if (!config.join.empty()) return;
  for (const Founder& founder : config.founders) own_.founders.push_back(founder.name);
  std::ranges::sort(own_.founders);
}

void Admission::join_request(const ConsensusContext& context, const SendMessage& send) {
  for (const auto& [node, peer] : context.peers.peers) {
    if (node == context.self.node || !peer.reachable) continue;
    const bool new_connection = std::exchange(asked_on_connection_[node], peer.serial) != peer.serial;
    if (new_connection || context.ticked) send(node, own_);
  }
}

void Admission::on_reply(const JoinReply& reply, TimePoint now) {
  if (!reply.members.empty()) reply_.members = reply.members;
  reply_.displaced_by = std::max(reply_.displaced_by, reply.displaced_by);
  if (reply.objection.empty()) return;
  if (reply.objection != reply_.objection) log::error("{}", reply.objection);
  if (objection(now).empty()) first_objection_ = now;
  last_objection_ = now;
  reply_.objection = reply.objection;
}

std::string Admission::objection(TimePoint now) const {
  return now - last_objection_ < config_.timings.silence ? reply_.objection : std::string();
}

bool Admission::is_second_of_its_name() const {
  return last_objection_ - first_objection_ > 2 * config_.timings.silence;
}

const PeerState* Admission::applicant_named(const std::string& name, const ConsensusContext& context) const {
  for (const auto& [node, join_request] : requests_) {
    const PeerState* peer = context.peers.reached(node);
    if (peer && peer->identity.name == name) return peer;
  }
  return nullptr;
}

std::optional<Configuration> Admission::founding(const ConsensusContext& context) const {
  Configuration founding{context.wall_time, {}};
  if (config_.alone()) {
    founding.servers.push_back({context.self.node, config_.name, {}, true});
    founding.set_level(attainable_level(founding, context));
    return founding;
  }
  if (own_.founders.empty() || own_.founders.front() != config_.name) return std::nullopt;
  // A sole founder that starts empty may have lost the disk of a cluster that others have joined. Wait a moment before
  // founding a new one, so that those members can connect and say so.
  if (own_.founders.size() == 1 && context.now - started_ < context.timings.silence) return std::nullopt;

  for (const Founder& founder : config_.founders) {
    NodeId node = context.self.node;
    if (founder.name != config_.name) {
      const PeerState* peer = applicant_named(founder.name, context);
      if (!peer || requests_.at(peer->identity.node).founders != own_.founders) return std::nullopt;
      node = peer->identity.node;
    }
    founding.servers.push_back({node, founder.name, founder.address, true});
  }
  founding.set_level(attainable_level(founding, context));
  return founding;
}

std::string Admission::waiting_for(const ConsensusContext& context, const LocalState& local) const {
  if (local.cluster) return "this node is waiting to be added to the cluster, which needs a majority of its members up";
  if (!config_.join.empty()) return "no member of the cluster has answered yet: check the addresses given to --join";

  std::vector<std::string> missing;
  for (const Founder& founder : config_.founders) {
    if (founder.name == config_.name) continue;
    const PeerState* peer = applicant_named(founder.name, context);
    if (!peer) {
      missing.push_back(fmt::format("{} at {}", founder.name, founder.address.text()));
    } else if (requests_.at(peer->identity.node).founders != own_.founders) {
      return fmt::format("{} was started with other founders than this node: give them the same --peers", founder.name);
    }
  }
  if (missing.empty()) return "the cluster is being founded";
  return fmt::format("a new cluster needs each of its founders once, and this node is waiting for {}",
                     fmt::join(missing, " and "));
}

JoinReply Admission::reply(NodeId applicant, const LocalState& local, const ConsensusContext& context) {
  JoinReply reply{local.founding, {}, {}};
  const PeerState* peer = context.peers.find(applicant);
  for (const MemberRecord& record : context.membership.records) {
    reply.members.push_back({record.name, record.address});
    if (peer && record.id != applicant && record.name == peer->identity.name && context.holds_its_name(record)) {
      reply.objection =
          context.membership.find_displaced(applicant)
              ? fmt::format(
                    "another node has taken the name {} while this one was away: stop it, and this one will return",
                    record.name)
              : fmt::format("the cluster has a running member named {}: give this node another --name", record.name);
    }
  }
  return reply;
}

JoinReply Admission::reply_to_displaced(NodeId node, const LocalState& local, const ConsensusContext& context) {
  JoinReply answer = reply(node, local, context);
  answer.displaced_by = context.applied;
  if (answer.objection.empty() && !context.reaches_majority(context.configuration)) {
    answer.objection =
        "another data directory has run under this node's name, and it takes a majority to let this one back in. Start "
        "the nodes on the directories that they last ran on, and then put the old ones back one at a time. If those "
        "are lost, see 'warren recover'";
  }
  return answer;
}

// For each name, the first address found is used: the configured one, then the one that the member announced, then the
// one that it joined with. Until this node is a member, it learns the others' addresses from the reply to its request.
std::vector<Contact> Admission::contacts(const ConsensusContext& context, const Configuration& latest) const {
  const bool is_member = context.membership.find(context.self.node) != nullptr;
  std::vector<Contact> contacts;
  const auto add = [&](const std::string& name, const Address& address) {
    const bool known = name == config_.name || std::ranges::count(contacts, name, &Contact::name) > 0;
    if (!known && can_be_dialled(address)) contacts.push_back({name, address});
  };
  for (const Founder& founder : config_.founders) {
    if (!is_member || std::ranges::count(latest.servers, founder.name, &Server::name) > 0)
      add(founder.name, founder.address);
  }
  if (!is_member) {
    for (const Contact& member : reply_.members) add(member.name, member.address);
    for (const Address& address : config_.join) contacts.push_back({{}, address});
  }
  for (const MemberRecord& record : context.membership.records) add(record.name, record.address);
  for (const Server& server : latest.servers) add(server.name, server.address);

  // Until it has announced this start, the node also dials the address at which it last ran. If this data directory is
  // a clone, the original answers there.
  const MemberRecord* self = context.membership.find(context.self.node);
  if (self && self->boot && self->boot != context.self.boot && can_be_dialled(self->address))
    contacts.push_back({self->name, self->address});
  return contacts;
}

}  // namespace warren::cluster
