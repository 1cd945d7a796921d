#include "server/queue/mover.hpp"

#include <algorithm>

#include "server/catalog/metadata.hpp"

namespace warren::server {
namespace {

constexpr std::uint64_t largest_chunk = 4096;
constexpr std::uint64_t paced_chunks_per_second = 10;

}  // namespace

Mover::Mover(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Master& master, Contents& contents,
             Task wake)
    : context_(context),
      gateway_(gateway),
      queue_(queue),
      master_(master),
      contents_(contents),
      wake_(std::move(wake)),
      client_(gateway.attach(*this)),
      job_(queue->move),
      progress_(job_->progress),
      started_after_(master.last()),
      repeats_claim_(progress_.claimed_through > progress_.done_through),
      pace_(context.executor),
      retry_(context.executor) {}

Mover::~Mover() { gateway_.detach(client_); }

void Mover::advance(bool holding_off) {
  if (stage_ == Stage::Securing && master_.secured() >= securing_) stage_ = Stage::Between;
  if (stage_ != Stage::Between || holding_off || master_.committed() < started_after_) return;

  const bool cancelled = !queue_->move || queue_->move->id != job_->id;
  const bool at_limit = job_->limit && progress_.moved >= *job_->limit;
  if (cancelled || failure_ || exhausted_ || at_limit) return finish();
  if (!pace_.pending()) begin_chunk();
}

void Mover::begin_chunk() {
  if (progress_.until == cluster::MessageId{}) {
    // What arrives from now on stays, or a busy queue, or one that feeds itself, would never be done.
    progress_.until = started_after_;
    progress_.total = std::min(contents_.ready().messages, job_->limit.value_or(contents_.ready().messages));
  }
  stage_ = Stage::Working;
  const cluster::MessageId last = repeats_claim_ ? progress_.claimed_through : progress_.until;
  contents_.read_ready(progress_.done_through, last, std::min(largest_chunk, 4 * chunk_size()),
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
      if (!passes(job_->filter, message.payload)) continue;
      auto addressed = address_move(*catalog, *job_, message.payload);
      if (!addressed) {
        failure_ = addressed.error().message;
        break;
      }
      contents_.set_aside(message);
      chunk_.push_back(
          {message.id, republished(message, std::move(addressed->payload)), std::move(addressed->targets)});
      chunk_.back().publication.maybe_repeated = repeats_claim_;
      chunk_.back().publication.passed_on = true;
      if (chunk_.size() < chunk_size()) continue;
      chunk_end_ = message.id;
      break;
    }
  }
  if (chunk_.empty()) return settle_chunk();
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
  if (unanswered_ == 0) settle_chunk();
}

void Mover::settle_chunk() {
  cluster::IdRanges moved;
  std::uint64_t kept = 0;
  {
    const CatalogGuard catalog = context_.metadata.read();
    for (const Item& item : chunk_) {
      if (auto reason = why_not_moved(*catalog, item)) {
        if (kept++ == 0) failure_ = std::move(reason);
        contents_.put_back(item.id);
      } else {
        cluster::add_to(moved, item.id);
      }
    }
  }
  contents_.settle({.acknowledged = moved}, {});
  chunk_.clear();
  copies_.clear();

  progress_.done_through = chunk_end_;
  progress_.claimed -= std::min(kept, progress_.claimed);
  repeats_claim_ = repeats_claim_ && chunk_end_ < progress_.claimed_through && !failure_;
  if (!repeats_claim_) progress_.moved += std::exchange(progress_.claimed, 0);
  exhausted_ = chunk_end_ >= progress_.until;

  // The next record says that this chunk is done, so no failover may bring its messages back.
  stage_ = moved.empty() ? Stage::Between : Stage::Securing;
  if (!moved.empty()) securing_ = master_.secure();
  wake_();
}

std::optional<std::string> Mover::why_not_moved(const Catalog& catalog, const Item& item) {
  // A publish to a queue that has just been deleted is confirmed, too.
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

// Any answer but Unavailable is final: if the epoch has moved on, this master is about to be destroyed.
void Mover::record(MoveJob::State state, Task then) {
  const std::string reason = state == MoveJob::State::Failed ? *failure_ : "";
  context_.metadata.submit(UpdateMove{job_->id, queue_->placement.epoch, progress_, state, reason}, context_.executor,
                           lifetime_.guard([this, state, then = std::move(then)](const Result<Outcome>& outcome) {
                             if (outcome || outcome.error().code != ErrorCode::Unavailable) return then();
                             retry_.start(100ms, [this, state, then] { record(state, then); });
                           }));
}

}  // namespace warren::server
