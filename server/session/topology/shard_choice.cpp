#include "server/session/topology/shard_choice.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <tuple>

namespace warren::server::session {
namespace {

// Shards are named "sharding: EXCHANGE - NODE - I".
bool belongs_to(const Queue& shard, const cluster::Member& member) {
  const std::string_view stem = std::string_view(shard.name).substr(0, shard.name.rfind(" - "));
  return stem.ends_with(" - " + member.name);
}

bool is_for_another_node(const Queue& shard, const cluster::ClusterView& view) {
  return std::ranges::any_of(view.members, [&](const cluster::MemberView& member) {
    return member.id != view.self && member.reachable && belongs_to(shard, member);
  });
}

struct ShardPoll {
  ShardUse use = ShardUse::Consume;
  std::size_t awaited = 0;
  Completion<QueuePtr> done;
  QueuePtr best;
  std::tuple<std::uint64_t, QueueId> best_rank;
  Error failure;

  void add(const QueuePtr& shard, const Result<QueueCounts>& counts) {
    if (counts) {
      const std::tuple rank(use == ShardUse::Consume ? counts->consumers : ~counts->ready, shard->id);
      if (!best || rank < best_rank) std::tie(best, best_rank) = std::pair(shard, rank);
    } else {
      failure = counts.error();
    }
    if (--awaited == 0) done(best ? Result<QueuePtr>(best) : failure);
  }
};

}  // namespace

void choose_shard(Gateway& gateway, ClientId client, const cluster::ClusterView& view, std::vector<QueuePtr> shards,
                  ShardUse use, Completion<QueuePtr> done) {
  const auto foreign = [&](const QueuePtr& shard) { return is_for_another_node(*shard, view); };
  if (!std::ranges::all_of(shards, foreign)) std::erase_if(shards, foreign);

  const auto poll = std::make_shared<ShardPoll>(ShardPoll{use, shards.size(), std::move(done)});
  for (const QueuePtr& shard : shards) {
    gateway.count(client, shard->id, [poll, shard](const Result<QueueCounts>& counts) { poll->add(shard, counts); });
  }
}

}  // namespace warren::server::session
