#include "server/queue/host/queue_worklist.hpp"

namespace warren::server {
namespace {

// A pause, and not just a new task, so that what a slice has sent can be answered before the next adds to it.
constexpr Duration pause_between_slices = 1ms;

}  // namespace

QueueWorklist::QueueWorklist(Executor& executor, std::size_t slice, std::function<void(QueueId)> work,
                             std::function<bool()> may_go_on)
    : slice_(slice), work_(std::move(work)), may_go_on_(std::move(may_go_on)), next_slice_(executor) {}

void QueueWorklist::add(QueueId queue) {
  if (due_.insert(queue.value()).second) order_.push_back(queue);
}

void QueueWorklist::start() {
  if (!next_slice_.pending()) do_slice();
}

void QueueWorklist::do_slice() {
  for (std::size_t done = 0; done < slice_ && !order_.empty() && may_go_on_(); ++done) {
    const QueueId queue = order_.front();
    order_.pop_front();
    do_now(queue);
  }
  if (!order_.empty()) return next_slice_.start(pause_between_slices, [this] { do_slice(); });
  if (due_.bucket_count() > slice_) due_.rehash(0);
}

}  // namespace warren::server
