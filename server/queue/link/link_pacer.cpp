#include "server/queue/link/link_pacer.hpp"

#include <algorithm>
#include <utility>

namespace warren::server {
namespace {

constexpr Duration pause_between_releases = 1ms;

}  // namespace

LinkPacer::LinkPacer(Executor& executor, std::size_t slice, std::function<bool(QueueId)> awaits_answer)
    : executor_(executor),
      slice_(slice),
      most_links_(4 * slice),
      awaits_answer_(std::move(awaits_answer)),
      end_batch_(executor,
                 [this] {
                   admitted_.clear();
                   admitted_last_.reset();
                 }),
      next_slice_(executor) {}

bool LinkPacer::admits_another(QueueId queue) {
  if (admitted_.size() >= most_links_) return admitted_.contains(queue);
  admit(queue);
  return true;
}

void LinkPacer::admit(QueueId queue) {
  admitted_.insert(queue);
  admitted_last_ = queue;
  end_batch_.request();
}

void LinkPacer::postpone(ClientId client, QueueId queue, Task work) {
  Postponed& postponed = postponed_[queue];
  if (std::exchange(postponed.last_client, client) != client || postponed.work.empty()) lines_[client].push_back(queue);
  postponed.work.push_back(std::move(work));
  release_soon();
}

void LinkPacer::pace(ClientId client, QueueId queue, Task work) {
  if (!lines_.empty() || unanswered_.size() >= most_links_) return postpone(client, queue, std::move(work));
  unanswered_.push_back({queue, executor_.now()});
  release_soon();
  work();
}

void LinkPacer::release_all() {
  while (!lines_.empty()) do_work_for(take_next_in_line());
}

// Returns whether there was any.
bool LinkPacer::do_work_for(QueueId queue) {
  const auto found = postponed_.find(queue);
  if (found == postponed_.end()) return false;
  const Postponed postponed = std::move(found->second);
  postponed_.erase(found);
  for (const Task& task : postponed.work) task();
  return true;
}

void LinkPacer::release_soon() {
  if (!next_slice_.pending()) next_slice_.start(pause_between_releases, [this] { release_slice(); });
}

void LinkPacer::release_slice() {
  forget_answered();
  for (std::size_t done = 0; done < slice_ && unanswered_.size() < most_links_ && !lines_.empty();) {
    const QueueId queue = take_next_in_line();
    if (!do_work_for(queue)) continue;
    unanswered_.push_back({queue, executor_.now()});
    ++done;
  }
  if (lines_.empty()) postponed_.rehash(0);
  if (!lines_.empty() || !unanswered_.empty()) release_soon();
}

// Looks at a slice of them each time, in rotation.
void LinkPacer::forget_answered() {
  const TimePoint now = executor_.now();
  for (std::size_t left = std::min(slice_, unanswered_.size()); left > 0; --left, unanswered_.pop_front()) {
    const Released oldest = unanswered_.front();
    if (now - oldest.at < longest_wait && awaits_answer_(oldest.queue)) unanswered_.push_back(oldest);
  }
}

QueueId LinkPacer::take_next_in_line() {
  auto line = lines_.upper_bound(served_last_);
  if (line == lines_.end()) line = lines_.begin();
  served_last_ = line->first;
  const QueueId queue = line->second.front();
  line->second.pop_front();
  if (line->second.empty()) lines_.erase(line);
  return queue;
}

}  // namespace warren::server
