#include "server/queue/forwarding/mover.hpp"

#include <algorithm>

#include "server/catalog/metadata.hpp"

namespace warren::server {
namespace {

constexpr std::uint64_t largest_chunk = 4096;
constexpr std::uint64_t paced_chunks_per_second = 10;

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
      pace_(context.executor),
      retry_(context.executor) {}

Mover::~Mover() { gateway_.detach(client_); }

void Mover::advance(bool paused) {
  if (stage_ == Stage::Syncing && master_.synced() >= sync_round_) stage_ = Stage::Between;
  if (stage_ != Stage::Between || paused || master_.committed() < started_after_) return;

  const bool cancelled = !queue_->move || queue_->move->id != job_->id;
  const bool at_limit = job_->limit && progress_.moved >= *job_->limit;
  if (cancelled || failure_ || exhausted_ || at_limit) return finish();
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
  chunk_end_ = read_through;
  {
    const CatalogGuard catalog = context_.metadata.read();
    for (const cluster::Message& message : messages) {
      if (!matches_filter(job_->filter, message.payload)) continue;
      auto routed = route_move(*catalog, *job_, message.payload);
      if (!routed) {
        failure_ = routed.error().message;
        break;
      }
      messages_.reserve(message);
      chunk_.push_back({message.id, republished(message, std::move(routed->payload)), std::move(routed->targets)});
      chunk_.back().publication.maybe_repeated = repeats_claim_;
      chunk_.back().publication.forwarded = true;
      if (chunk_.size() < chunk_size()) continue;
      chunk_end_ = message.id;
      break;
    }
  }
  if (chunk_.empty()) return finish_chunk();
  if (job_->rate) pace_.start(Duration(1s) * chunk_.size() / *job_->rate, wake_);
  if (repeats_claim_) return publish_chunk();

  progress_.claimed_through = chunk_.back().id;
  progress_.claimed = chunk_.size();
  record(MoveJob::State::Running, [this] { publish_chunk(); });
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
    for (const std::uint64_t token : tokens) chunk_[copies_[token].first].refused_by = copies_[token].second;
  }
  unanswered_ -= tokens.size();
  if (unanswered_ == 0) finish_chunk();
}

void Mover::finish_chunk() {
  cluster::IdRanges moved;
  std::uint64_t kept = 0;
  {
    const CatalogGuard catalog = context_.metadata.read();
    for (const Item& item : chunk_) {
      if (auto reason = why_not_moved(*catalog, item)) {
        if (kept++ == 0) failure_ = std::move(reason);
        messages_.put_back(item.id);
      } else {
        cluster::add_to(moved, item.id);
      }
    }
  }
  messages_.settle({.acknowledged = moved}, {});
  chunk_.clear();
  copies_.clear();

  progress_.done_through = chunk_end_;
  progress_.claimed -= std::min(kept, progress_.claimed);
  repeats_claim_ = repeats_claim_ && chunk_end_ < progress_.claimed_through && !failure_;
  if (!repeats_claim_) progress_.moved += std::exchange(progress_.claimed, 0);
  exhausted_ = chunk_end_ >= progress_.until;

  // The job's next record will say that this chunk is done, so its removal must first be safe on every replica.
  stage_ = moved.empty() ? Stage::Between : Stage::Syncing;
  if (!moved.empty()) sync_round_ = master_.sync_settles();
  wake_();
}

std::optional<std::string> Mover::why_not_moved(const Catalog& catalog, const Item& item) {
  // A confirm does not prove that the message arrived: a publish to a queue that has just been deleted may be confirmed
  // too.
  if (!std::ranges::all_of(item.targets, [&](QueueId target) { return catalog.queues.contains(target); })) {
    return "the target queue was deleted";
  }
  if (!item.refused_by) return std::nullopt;
  return "queue '" + catalog.queue(*item.refused_by)->name + "' refused a message: it is full, or has no master";
}

void Mover::finish() {
  stage_ = Stage::Working;
  record(failure_ ? MoveJob::State::Failed : MoveJob::State::Done, [this] {
    stage_ = Stage::Finished;
    wake_();
  });
}

// Only Unavailable is worth a retry. Any other error means that the epoch has moved on, and this master is about to be
// destroyed.
void Mover::record(MoveJob::State state, Task then) {
  const std::string reason = state == MoveJob::State::Failed ? *failure_ : "";
  context_.metadata.submit(UpdateMove{job_->id, queue_->placement.epoch, progress_, state, reason}, context_.executor,
                           lifetime_.guard([this, state, then = std::move(then)](const Result<Outcome>& outcome) {
                             if (outcome || outcome.error().code != ErrorCode::Unavailable) return then();
                             retry_.start(100ms, [this, state, then] { record(state, then); });
                           }));
}

}  // namespace warren::server
