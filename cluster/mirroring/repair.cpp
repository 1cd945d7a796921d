#include "cluster/mirroring/repair.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace warren::cluster {
namespace {

constexpr Duration repair_tick_interval = 250ms;
constexpr std::uint64_t repair_read_messages = 4096;

// A source has a second to say what it holds. It has five for each read, as long as its node is available.
constexpr int ticks_to_answer = 4;
constexpr int ticks_to_read = 20;

std::optional<IdSet> known_loss(const Replica& replica, MasterCheck check, ReplicaId in_sync_id) {
  if (check == MasterCheck::Unknown) return std::nullopt;
  return check == MasterCheck::Damaged ? replica.lost_since(in_sync_id) : IdSet();
}

}  // namespace

bool Repair::is_needed(const Placement& placement, const ClusterView& view) {
  return placement.check != MasterCheck::None || std::ranges::any_of(placement.mirrors, [&](NodeId node) {
           return placement.unchecked_on(node) && view.reaches(node);
         });
}

Repair::Repair(MirroringContext& context, QueueId queue, Replica& replica, const Placement& placement,
               ReplicaId in_sync_id, Filter admit, Task on_done)
    : context_(context),
      queue_(queue),
      replica_(replica),
      epoch_(placement.epoch),
      version_(placement.version),
      check_(placement.check),
      lost_(known_loss(replica, placement.check, in_sync_id)),
      last_held_(replica.held().last().value_or(MessageId{})),
      highest_(replica.highest()),
      admit_(std::move(admit)),
      on_done_(std::move(on_done)),
      timer_(context.executor()) {
  for (const NodeId node : placement.mirrors) {
    if (placement.forfeited_on(node)) continue;
    Source source{.node = node};
    if (const UncheckedCopy* earlier = placement.unchecked_on(node)) source.wanted_ranges.push_back(*earlier);
    if (check_ != MasterCheck::None) {
      if (const InSyncReplica* in_sync = placement.in_sync_on(node)) source.in_sync_id = in_sync->replica;
      UncheckedCopy range = possible_loss(node);
      range.before = highest_id.epoch;
      source.wanted_ranges.push_back(range);
    }
    if (!source.wanted_ranges.empty()) send_request(sources_.emplace_back(std::move(source)));
  }
  timer_.start(repair_tick_interval, [this] { tick(); });
  advance();
}

std::optional<IdSet> Repair::still_lost() const {
  std::optional<IdSet> lost = lost_;
  if (lost) lost->erase(replica_.held());
  return lost;
}

// A replica that has restarted cannot tell whether its disk has its latest messages: the last write may have been
// damaged, or the whole directory may be an older copy.
UncheckedCopy Repair::possible_loss(NodeId node) const {
  UncheckedCopy range{.node = node, .before = epoch_};
  const std::optional<IdSet> lost = still_lost();
  if (!lost) return range;
  const MessageId sound_through = lost->empty() ? highest_id : lost->first()->previous();
  range.after = std::min(sound_through, last_held_);
  range.known = std::min(sound_through, highest_);
  return range;
}

void Repair::on(NodeId from, const ToMaster& message) {
  const auto source = std::ranges::find(sources_, from, &Source::node);
  if (source == sources_.end()) return;
  if (const auto* held_ids = std::get_if<HeldIds>(&message)) take(*source, *held_ids);
  if (const auto* reply = std::get_if<ReadReply>(&message)) take(*source, *reply);
  advance();
}

void Repair::take(Source& source, const HeldIds& held_ids) {
  if (source.wanted || held_ids.stream != StreamId{epoch_}) return;
  std::optional<IdSet> surplus = held_ids.held.as_set();
  if (!surplus) return;
  surplus->erase(replica_.held());
  source.wanted.emplace();
  for (const UncheckedCopy& range : source.wanted_ranges) source.wanted->insert(range.wanted_among(*surplus));
  // An in-sync copy differs from a sound one only by the last few changes, so all that it holds is wanted. One that has
  // lost its id may be any older copy, with messages that were settled or dropped long ago.
  if (descends_from(held_ids.replica, source.in_sync_id)) source.wanted = std::move(surplus);
  source.silent_ticks = 0;
  if (check_ != MasterCheck::Restarted || source.wanted->empty()) return;

  const MessageId after = source.wanted->first()->previous();
  postponed_.push_back(
      {.node = source.node, .after = after, .before = source.wanted->last()->epoch.next(), .known = after});
  source.wanted->clear();
}

void Repair::take(Source& source, const ReadReply& reply) {
  if (source.request == 0 || reply.request != StreamId{epoch_, source.request}) return;
  Messages fresh;
  MessageId answered_through;
  for (const Message& message : reply.messages) {
    if (message.id <= answered_through) break;  // Only a faulty peer sends them out of order.
    answered_through = message.id;
    if (!source.wanted->contains(message.id) || replica_.held().contains(message.id)) continue;
    if (!admit_ || admit_(message)) fresh.push_back(message);
  }
  // The source skips the ids that it cannot read, so every requested id up to the last that it returned is no longer
  // wanted. An empty reply means that it can read none of them.
  if (answered_through < source.asked.front().first) answered_through = highest_id;
  for_each_id(source.asked, [&](MessageId id) {
    if (id <= answered_through) source.wanted->erase(id);
  });
  fetched_ += fresh.size();
  source.written = replica_.append(fresh);
  // A disk that loses these messages again then loses the id too, and so gives itself away. One that has done so must
  // not count up, or it could come back to the id by which it was known when it had them all.
  if (!fresh.empty()) source.written = lacks_messages() ? replica_.change_id() : replica_.advance_id();
  written_ = source.written;
  source.request = 0;
  source.silent_ticks = 0;
}

void Repair::send_request(const Source& source) {
  if (!source.wanted) {
    context_.send(source.node, queue_, HeldIdsRequest{epoch_, version_});
  } else if (source.request != 0) {
    context_.send(source.node, queue_, ReadRequest{{epoch_, source.request}, source.asked});
  }
}

void Repair::on_synced() { advance(); }

void Repair::on_connection_reset(NodeId peer) {
  const auto source = std::ranges::find(sources_, peer, &Source::node);
  if (source != sources_.end()) send_request(*source);
}

// An unreachable node is normally given up at once. If this replica is known to lack messages, it waits out the timeout
// instead: the node was up at the promotion, and our peer connection to it may not be open yet.
bool Repair::given_up(const Source& source) const {
  const MemberView* member = context_.view().find(source.node);
  if (!member || (!member->reachable && !lacks_messages())) return true;
  return source.silent_ticks >= (source.wanted && member->available ? ticks_to_read : ticks_to_answer);
}

void Repair::advance() {
  for (Source& source : sources_) {
    if (!source.wanted || source.request != 0 || source.written > replica_.synced()) continue;
    source.wanted->erase(replica_.held());
    if (source.wanted->empty()) continue;
    source.asked = source.wanted->ranges({}, repair_read_messages);
    source.request = ++last_request_;
    send_request(source);
  }
  sources_.remove_if([this](const Source& source) {
    const bool finished = source.wanted && source.wanted->empty();
    if (!finished && !given_up(source)) return false;
    (finished ? answered_ : unanswered_).push_back(source.node);
    return true;
  });
  if (done_ || !sources_.empty() || written_ > replica_.synced()) return;
  timer_.start({}, [this, on_done = on_done_] {
    done_ = true;
    if (fetched_ > 0) log::info("queue {} fetched {} messages from its other copies", queue_.value(), fetched_);
    on_done();
  });
}

void Repair::tick() {
  timer_.start(repair_tick_interval, [this] { tick(); });
  for (Source& source : sources_) {
    if (source.wanted && source.request == 0) continue;  // It is this node's disk that is slow.
    ++source.silent_ticks;
    if (!source.wanted) send_request(source);
  }
  advance();
}

PlacementChange Repair::conclusion(const Placement& current) const {
  WARREN_CHECK(done_ && current.epoch == epoch_, "rule 10: a replica vouches for its copy after asking the others");
  PlacementChange change = PlacementChange::after(queue_, current, PlacementCause::ReplicaNamed, current.master, {});
  Placement& next = change.next;
  next.check = MasterCheck::None;
  for (const NodeId node : unanswered_) next.add_unchecked(possible_loss(node));
  for (const UncheckedCopy& copy : postponed_) next.add_unchecked(copy);

  InSyncReplica& own = *std::ranges::find(next.in_sync, next.master, &InSyncReplica::node);
  own = {.node = next.master, .replica = replica_.id(), .boot = next.master_boot};
  const std::optional<IdSet> lost = still_lost();
  if (check_ == MasterCheck::Damaged && (!lost || !lost->empty())) {
    change.cause = PlacementCause::PromotedWithLoss;
    change.reason = fmt::format(
        "no undamaged copy was in sync. The others supplied {} messages, and {}", fetched_,
        lost ? fmt::format("{} are still missing", lost->size()) : "the damage hides whether any are still missing");
  } else if (fetched_ > 0) {
    change.cause = PlacementCause::MirrorSynced;
    change.reason = fmt::format("it fetched {} messages from the other copies before leading", fetched_);
  }
  return change;
}

}  // namespace warren::cluster
