#include "server/queue/hosted_queue.hpp"

#include "base/log.hpp"
#include "base/overloaded.hpp"

namespace warren::server {

HostedQueue::HostedQueue(const MasterParts& parts, QueuePtr queue, std::unique_ptr<cluster::Replica> replica,
                         Task on_role)
    : parts_(parts), queue_(std::move(queue)), replica_(std::move(replica)), on_role_(std::move(on_role)) {
  replica_->observe(this);
  // An earlier replica here may have had the same first id, and a master may still remember how far that one got.
  if (!queue_->placement.in_sync_on(parts_.context.view->self) && replica_->held().empty()) replica_->renew_id();
  take_role();
}

HostedQueue::~HostedQueue() { replica_->observe(nullptr); }

void HostedQueue::on_queue(QueuePtr queue) {
  queue_ = std::move(queue);
  take_role();
  if (master_) master_->on_queue(queue_);
}

void HostedQueue::take_role() {
  const cluster::ClusterView& view = *parts_.context.view;
  const cluster::Placement& placement = queue_->placement;
  const cluster::InSyncReplica* entry = placement.in_sync_on(view.self);
  // Rule 7: the placement names a replica and a boot, and only that replica in that boot may lead.
  const bool leads = placement.master == view.self && placement.master_boot == view.boot && entry && !entry->lost &&
                     entry->replica == replica_->id();

  if (master_ && (!leads || placement.epoch != led_in_)) master_.reset();
  if (mirror_ && mirror_->epoch() != placement.epoch) {
    if (!mirror_->memo().empty()) memo_ = mirror_->memo();
    mirror_.reset();
  }
  if (placement.master != view.self && !mirror_) {
    mirror_ = std::make_unique<cluster::Mirror>(parts_.surroundings, queue_->id, *replica_, placement);
  }
  if (leads && placement.epoch != led_in_) start_leading();
  correct_placement();
}

void HostedQueue::start_leading() {
  led_in_ = queue_->placement.epoch;
  auto lead = lifetime_.guard([this, epoch = led_in_, id = replica_->id()](TakeoverState takeover) {
    if (queue_->placement.epoch != epoch || replica_->id() != id) return;
    takeover.note = std::exchange(memo_, {});
    master_ = std::make_unique<QueueMaster>(parts_, queue_, *replica_, std::move(takeover));
    on_role_();
  });
  read_takeover_state(parts_.context, *replica_, *queue_, std::move(lead));
}

// Only this node can tell that the in-sync set names a replica which it does not have.
void HostedQueue::correct_placement() {
  const NodeId self = parts_.context.view->self;
  const cluster::InSyncReplica* entry = queue_->placement.in_sync_on(self);
  if (correcting_ || !entry || entry->lost || entry->replica == replica_->id()) return;

  auto change =
      cluster::PlacementChange::after(queue_->id, queue_->placement, cluster::PlacementCause::ReplicaNamed, self, {});
  cluster::InSyncReplica& corrected = *std::ranges::find(change.next.in_sync, self, &cluster::InSyncReplica::node);
  if (entry->replica) {
    corrected.lost = true;
    change.cause = cluster::PlacementCause::ReplicaLost;
    change.reason = queue_->durable ? "its copy is damaged or missing" : "it restarted, and the queue is not durable";
  } else {
    corrected.replica = replica_->id();
  }
  correcting_ = true;
  parts_.surroundings.propose(std::move(change), lifetime_.guard([this] {
    correcting_ = false;
    correct_placement();
  }));
}

bool HostedQueue::too_early_for(const Parcel& parcel) const {
  if (const auto* message = std::get_if<ToQueue>(&parcel.body)) {
    const auto* open = std::get_if<OpenSession>(&message->body);
    return open && (open->epoch > queue_->placement.epoch || (open->epoch == queue_->placement.epoch && !master_));
  }
  // Rule 3: a mirror answers only once it has applied the master's version of the placement.
  const auto* greeting = std::get_if<cluster::Greeting>(std::get_if<cluster::ToMirror>(&parcel.body));
  return greeting && greeting->version > queue_->placement.version;
}

void HostedQueue::on(Parcel parcel) {
  std::visit(Overloaded{
                 [&](cluster::ToMirror& message) {
                   if (mirror_) std::visit([this](auto& content) { mirror_->on(std::move(content)); }, message);
                 },
                 [&](cluster::ToMaster& message) {
                   if (master_) master_->mirroring().on(parcel.from.node, message);
                 },
                 [&](ToQueue& message) {
                   const auto* open = std::get_if<OpenSession>(&message.body);
                   if (master_ && (!open || open->epoch == led_in_)) master_->on(parcel.from, std::move(message));
                 },
                 [](auto&) {},
             },
             parcel.body);
}

void HostedQueue::on_secured() {
  if (mirror_) mirror_->on_secured();
  if (master_) master_->mirroring().on_secured();
}

void HostedQueue::on_damaged(const cluster::IdSet& lost) {
  log::error("queue '{}' in vhost '{}': {} messages are unreadable on this node, which no longer counts as in sync",
             queue_->name, queue_->vhost, lost.size());
  if (mirror_) mirror_->break_stream();
  take_role();
  on_role_();
}

}  // namespace warren::server
