#include "server/queue/forwarding/mover.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "server/catalog/metadata.hpp"

namespace warren::server {
namespace {

constexpr std::uint64_t largest_chunk = 4096;
constexpr std::uint64_t paced_chunks_per_second = 10;
constexpr std::size_t enough_reasons_bytes = 300;
constexpr const char* target_deleted = "the target queue was deleted";

std::string refusal_by(const Catalog& catalog, QueueId target) {
  const QueuePtr queue = catalog.queue(target);
  return queue ? "queue '" + queue->name + "' refused a message: it is full, or has no master" : target_deleted;
}

}  // namespace

Mover::Mover(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Master& master,
             QueueMessages& messages, Task wake)
    : context_(context),
      gateway_(gateway),
      queue_(queue),
      master_(master),
      messages_(messages),
      wake_(std::move(wake)),
      client_(gateway.attach(*this)),
      job_(queue->move),
      progress_(job_->progress),
      started_after_(master.last()),
      repeats_claim_(progress_.claimed_through > progress_.done_through),
      reasons_(job_->reason),
      pace_(context.executor),
      retry_(context.executor) {}

Mover::~Mover() { gateway_.detach(client_); }

void Mover::advance(bool paused) {
  if (stage_ == Stage::Syncing && master_.synced() >= sync_round_) stage_ = Stage::Between;
  if (stage_ != Stage::Between || paused || master_.committed() < started_after_) return;

  const bool cancelled = !queue_->move || queue_->move->id != job_->id;
  const bool at_limit = job_->limit && progress_.moved >= *job_->limit;
  if (cancelled || exhausted_ || at_limit) return finish();
  if (!pace_.pending()) begin_chunk();
}

void Mover::begin_chunk() {
  if (progress_.until == cluster::MessageId{}) {
    // Messages that arrive from now on are left alone. Otherwise a job on a busy queue, or on one that feeds itself,
    // would never end.
    progress_.until = started_after_;
    progress_.total = std::min(messages_.ready().messages, job_->limit.value_or(messages_.ready().messages));
  }
  stage_ = Stage::Working;
  const cluster::MessageId last = repeats_claim_ ? progress_.claimed_through : progress_.until;
  messages_.read_ready(progress_.done_through, last, std::min(largest_chunk, 4 * chunk_size()),
                       lifetime_.guard([this, last](const cluster::Messages& messages, auto next) {
                         choose(messages, next.value_or(last));
                       }));
}

std::uint64_t Mover::chunk_size() const {
  if (repeats_claim_) return largest_chunk;
  const std::uint64_t paced =
      job_->rate ? std::max<std::uint64_t>(1, *job_->rate / paced_chunks_per_second) : largest_chunk;
  return std::min({largest_chunk, paced, job_->limit ? *job_->limit - progress_.moved : largest_chunk});
}

void Mover::choose(const cluster::Messages& messages, cluster::MessageId read_through) {
  constexpr std::size_t most_copies = 16 * largest_chunk;
  std::size_t copies = 0;
  chunk_end_ = read_through;
  {
    const CatalogGuard catalog = context_.metadata.read();
    for (const cluster::Message& message : messages) {
      if (!matches_filter(job_->filter, message.payload)) continue;
      chunk_.push_back(prepare(*catalog, message));
      chunk_.back().source = message;
      if (!chunk_.back().why_it_stays) messages_.reserve(message);
      copies += chunk_.back().targets.size();
      if (chunk_.size() < chunk_size() && (copies < most_copies || repeats_claim_)) continue;
      chunk_end_ = message.id;
      break;
    }
  }
  count_targets();
}

Mover::Item Mover::prepare(const Catalog& catalog, const cluster::Message& message) const {
  auto routed = route_move(catalog, *job_, message.payload);
  if (!routed) return {.id = message.id, .why_it_stays = routed.error().message};
  if (const auto full = room_.find_full(routed->targets, message.body_bytes)) {
    return {.id = message.id, .why_it_stays = refusal_by(catalog, *full)};
  }

  Item item{message.id, republished(message, std::move(routed->payload)), std::move(routed->targets)};
  item.publication.maybe_repeated = repeats_claim_;
  item.publication.sender = context_.view->level >= feature::careful_moves ? Sender::Mover : Sender::Forwarder;
  return item;
}

// Asks for the length of each target whose own refusal would come too late, and then claims the chunk. Those are the
// queues that share a message with another, and at level 1 those that make room by dropping or dead-lettering, since
// they cannot be told that a message is being moved.
void Mover::count_targets() {
  std::set<QueueId> counted;
  {
    const CatalogGuard catalog = context_.metadata.read();
    const auto would_shed = [&](QueueId target) {
      const QueuePtr queue = context_.view->level < feature::careful_moves ? catalog->queue(target) : nullptr;
      return queue && sheds_messages(*queue->settings);
    };
    for (const Item& item : chunk_) {
      if (item.targets.size() > 1 || std::ranges::any_of(item.targets, would_shed)) {
        counted.insert(item.targets.begin(), item.targets.end());
      }
    }
  }
  room_.forget_counts();
  unanswered_ = counted.size();
  if (counted.empty()) return claim_chunk();

  for (const QueueId target : counted) {
    gateway_.count(client_, target, [this, target](const Result<QueueCounts>& counts) {
      const QueuePtr queue = context_.metadata.read()->queue(target);
      counts&& queue ? room_.on_counted(*queue, *counts) : room_.on_refused(target, 0);
      if (--unanswered_ == 0) claim_chunk();
    });
  }
}

// The claim covers the messages that stay too. A successor meets those again, and takes them off the count in turn.
void Mover::claim_chunk() {
  std::size_t going = 0;
  for (Item& item : chunk_) {
    if (item.why_it_stays) continue;
    if (const auto full = room_.find_full(item.targets, item.publication.body_bytes)) {
      room_.on_refused(*full, item.publication.body_bytes);
      item.why_it_stays = refusal_by(*context_.metadata.read(), *full);
      item.targets.clear();
    } else {
      room_.use(item.targets, item.publication.body_bytes);
      ++going;
    }
  }
  if (!repeats_claim_) progress_.claimed = chunk_.size();
  if (going == 0) return finish_chunk();
  if (job_->rate) pace_.start(Duration(1s) * going / *job_->rate, wake_);
  if (repeats_claim_) return publish_chunk();

  progress_.claimed_through = chunk_.back().id;
  record(MoveJob::State::Running, [this](bool recorded) { recorded ? publish_chunk() : give_up_chunk(); });
}

// Nothing is sent without a claim, since a successor would send it too, and neither would flag it.
void Mover::give_up_chunk() {
  for (Item& item : chunk_) item.why_it_stays = "the job has ended, or its queue has a new master";
  chunk_end_ = progress_.until;
  finish_chunk();
}

void Mover::publish_chunk() {
  for (std::size_t item = 0; item < chunk_.size(); ++item) {
    for (const QueueId target : chunk_[item].targets) {
      gateway_.publish(client_, target, chunk_[item].publication, copies_.size());
      copies_.emplace_back(item, target);
    }
  }
  unanswered_ = copies_.size();
}

void Mover::on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) {
  if (outcome == PublishOutcome::Refused) {
    for (const std::uint64_t token : tokens) {
      const auto [item, target] = copies_[token];
      chunk_[item].refused_by.push_back(target);
      room_.on_refused(target, chunk_[item].publication.body_bytes);
    }
  }
  unanswered_ -= tokens.size();
  if (unanswered_ == 0) finish_chunk();
}

void Mover::finish_chunk() {
  cluster::IdRanges moved;
  std::uint64_t stayed = 0;
  {
    const CatalogGuard catalog = context_.metadata.read();
    for (const Item& item : chunk_) {
      if (const auto reason = why_not_moved(*catalog, item)) {
        ++stayed;
        add_reason(*reason);
        messages_.put_back(item.id);
      } else {
        messages_.backups().on_forwarded(item.source);
        cluster::add_to(moved, item.id);
      }
    }
  }
  messages_.remove_moved(moved);
  chunk_.clear();
  copies_.clear();

  progress_.done_through = chunk_end_;
  progress_.stayed += stayed;
  progress_.claimed -= std::min(stayed, progress_.claimed);
  repeats_claim_ = repeats_claim_ && chunk_end_ < progress_.claimed_through;
  if (!repeats_claim_) progress_.moved += std::exchange(progress_.claimed, 0);
  exhausted_ = chunk_end_ >= progress_.until;

  // The job's next record will say that this chunk is done, so its removal must first be safe on every replica.
  stage_ = moved.empty() ? Stage::Between : Stage::Syncing;
  if (!moved.empty()) sync_round_ = master_.sync_settles();
  wake_();
}

std::optional<std::string> Mover::why_not_moved(const Catalog& catalog, const Item& item) {
  if (item.why_it_stays) return item.why_it_stays;

  // A confirm does not prove that the message arrived: a publish to a queue that has just been deleted may be confirmed
  // too.
  const auto exists = [&](QueueId target) { return catalog.queues.contains(target); };
  if (std::ranges::none_of(item.targets, exists)) return target_deleted;
  const auto refuser = std::ranges::find_if(item.refused_by, exists);
  if (refuser == item.refused_by.end()) return std::nullopt;

  // The target filled up after it was counted. The message stays, since a second copy is better than none.
  const bool copied = item.refused_by.size() < item.targets.size();
  return refusal_by(catalog, *refuser) + (copied ? " (other queues took a copy)" : "");
}

void Mover::add_reason(const std::string& reason) {
  if (reasons_.size() >= enough_reasons_bytes || reasons_.find(reason) != std::string::npos) return;
  reasons_ += (reasons_.empty() ? "" : "; ") + reason;
}

void Mover::finish() {
  stage_ = Stage::Working;
  record(reasons_.empty() ? MoveJob::State::Done : MoveJob::State::Failed, [this](bool /*recorded*/) {
    stage_ = Stage::Finished;
    wake_();
  });
}

// Only Unavailable is worth a retry. Any other error means that the job is gone, or that the epoch has moved on and
// this master is about to be destroyed.
void Mover::record(MoveJob::State state, std::function<void(bool recorded)> then) {
  MoveProgress progress = progress_;
  if (context_.view->level < feature::careful_moves) progress.stayed = 0;
  context_.metadata.submit(UpdateMove{job_->id, queue_->placement.epoch, progress, state, reasons_}, context_.executor,
                           lifetime_.guard([this, state, then = std::move(then)](const Result<Outcome>& outcome) {
                             if (outcome || outcome.error().code != ErrorCode::Unavailable) {
                               return then(static_cast<bool>(outcome));
                             }
                             retry_.start(100ms, [this, state, then] { record(state, then); });
                           }));
}

}  // namespace warren::server
