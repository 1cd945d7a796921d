#include "server/queue/messages/backup_source.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "server/queue/messages/markers.hpp"

namespace warren::server {
namespace {

constexpr std::size_t most_bytes_kept_for_backups = 32 << 20;
constexpr std::uint64_t backup_page_messages = 4096;
constexpr std::size_t backup_page_bytes = 1 << 20;

std::size_t cost_of_keeping(const cluster::Message& message) { return message.payload.size() + 2 * sizeof message; }

}  // namespace

bool BackupSource::Watch::keep(const cluster::Message& message) {
  if (message.id <= after || message.id > mark || forwarded.contains(message.id)) return true;
  if (context.bytes_kept_for_backups + cost_of_keeping(message) > most_bytes_kept_for_backups) return false;
  context.bytes_kept_for_backups += cost_of_keeping(message);
  // The payload may be a slice of a far larger buffer, which sharing it would keep alive.
  forwarded.emplace(message.id, message).first->second.payload = Bytes::copy_of(message.payload.view());
  return true;
}

void BackupSource::Watch::drop_through(cluster::MessageId id) {
  after = std::max(after, id);
  for (; !forwarded.empty() && forwarded.begin()->first <= id; forwarded.erase(forwarded.begin())) {
    context.bytes_kept_for_backups -= cost_of_keeping(forwarded.begin()->second);
  }
}

BackupSource::BackupSource(LoopContext& context, cluster::Replica& replica, Epoch epoch)
    : context_(context), replica_(replica), never_forwarded_(epoch == Epoch(1)) {}

void BackupSource::answer(const BackupRequest& request, cluster::MessageId committed, OnAnswer done) {
  using Step = BackupRequest::Step;
  if (request.step == Step::Watch) watches_.erase(request.backup);
  Watch* watch = renew(request);
  if (request.step == Step::Read) return read(request, std::move(done));
  if (request.step != Step::Mark) return done(Answer{.progress = {.watched = watch != nullptr}});

  const cluster::MessageId mark = std::max(committed, request.after);
  if (watch) watch->mark = mark;
  BackupProgress progress = conclude(request.backup, request.after, mark);
  progress.through = mark;
  done(Answer{.progress = std::move(progress)});
}

// A watch can begin late if it has missed nothing, as on a queue that was declared after the others were watched.
BackupSource::Watch* BackupSource::renew(const BackupRequest& request) {
  const bool may_begin = request.step == BackupRequest::Step::Watch || never_forwarded_;
  if (!may_begin && !watches_.contains(request.backup)) return nullptr;
  Watch& watch = watches_.try_emplace(request.backup, context_).first->second;
  watch.drop_through(request.after);
  watch.lease.start(backup_lease, [this, backup = request.backup] { watches_.erase(backup); });
  return &watch;
}

void BackupSource::keep(const cluster::Message& message) {
  for (auto next = watches_.begin(); next != watches_.end();) {
    next = next->second.keep(message) ? std::next(next) : watches_.erase(next);
  }
}

void BackupSource::read(const BackupRequest& request, OnAnswer done) {
  const auto ids = replica_.held().ranges_between(request.after.next(), request.mark.next(), backup_page_messages);
  if (ids.empty()) return done(make_page(request, {}, request.mark));
  auto on_read = [this, request, ids, copy = replica_.id(), done = std::move(done)](cluster::Messages stored) {
    if (!cluster::descends_from(replica_.id(), copy) || skipped_any(ids, stored)) {
      return done(Error{ErrorCode::Unavailable, "its master could not read a message from the disk"});
    }
    const cluster::MessageId through = stored.empty() ? ids.back().last() : stored.back().id;
    done(make_page(request, std::move(stored), through));
  };
  replica_.read(ids, backup_page_bytes, lifetime_.guard(std::move(on_read)));
}

// A read passes over a damaged message, which a mirror may still have. A backup must not do the same in silence.
bool BackupSource::skipped_any(const cluster::IdRanges& asked, const cluster::Messages& stored) const {
  bool skipped = false;
  auto next = stored.begin();
  cluster::for_each_id(asked, [&](cluster::MessageId id) {
    if (next == stored.end()) return;
    if (next->id == id) {
      ++next;
    } else if (replica_.held().contains(id)) {
      skipped = true;
    }
  });
  return skipped;
}

// `stored` has all that the replica holds from the request's start up to `through`.
BackupSource::Answer BackupSource::make_page(const BackupRequest& request, cluster::Messages stored,
                                             cluster::MessageId through) {
  if (const auto watch = watches_.find(request.backup); watch != watches_.end()) {
    std::uint64_t added = 0;
    for (const auto& [id, message] : watch->second.forwarded) {
      if (id > through) break;
      stored.push_back(message);
      if (++added == backup_page_messages) through = id;
    }
    std::ranges::sort(stored, {}, &cluster::Message::id);
  }

  Answer page;
  std::size_t bytes = 0;
  for (cluster::Message& message : stored) {
    if (message.id > through) break;
    // One that left while it was being read is in both lists.
    const bool repeated = !page.messages.empty() && page.messages.back().id == message.id;
    if (repeated || message.priority == marker_priority) continue;
    bytes += message.payload.size();
    if (bytes >= backup_page_bytes) through = message.id;
    page.messages.push_back(std::move(message));
  }
  page.progress = conclude(request.backup, through, request.mark);
  return page;
}

// Says how things stand once the backup has all up to `after`, and ends the watch if that is all.
BackupProgress BackupSource::conclude(std::uint64_t backup, cluster::MessageId after, cluster::MessageId mark) {
  const auto watch = watches_.find(backup);
  const bool watched = watch != watches_.end();
  const auto is_unread = [&](cluster::MessageId id) { return id > after && id <= mark; };
  bool finished = !is_unread(replica_.held().first_after(after).value_or(after));
  if (watched) {
    const auto kept = watch->second.forwarded.upper_bound(after);
    if (kept != watch->second.forwarded.end() && is_unread(kept->first)) finished = false;
    if (finished) watches_.erase(watch);
  }
  return {.through = finished ? mark : after, .finished = finished, .watched = watched};
}

}  // namespace warren::server
