#include "base/io/event_loop.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <csignal>
#include <cstdlib>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/check.hpp"
#include "base/io/boot_clock.hpp"
#include "base/log.hpp"

namespace warren {
namespace {

// One read takes at most this much, after which the loop's other sockets have their turn.
constexpr std::size_t read_space_bytes = std::size_t{256} * 1024;

// Enough rounds for a batch to pass from channel to queue to socket. The bound keeps a task that always defers itself
// from starving input.
constexpr int deferred_rounds_per_turn = 8;

// Writing to a closed socket is to fail with EPIPE, also inside OpenSSL, instead of ending the process.
void block_broken_pipe_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

class EventLoop::State {
 public:
  explicit State(std::string name) : name_(std::move(name)) {}

  // Pending tasks own objects whose destructors cancel timers and post tasks. So destroy them first, while the other
  // members are still intact.
  ~State() {
    stop();
    while (!posted_.empty() || !deferred_.empty() || !timers_.empty()) {
      const auto dropped =
          std::make_tuple(std::exchange(posted_, {}), std::exchange(deferred_, {}), std::exchange(timers_, {}));
    }
  }

  void start() {
    thread_ = std::thread([this] { run(); });
  }

  void start_after(const Task& prepare) {
    std::promise<void> prepared;
    std::future<void> outcome = prepared.get_future();
    thread_ = std::thread([this, &prepare, prepared = std::move(prepared)]() mutable {
      try {
        prepare();
      } catch (...) {
        return prepared.set_exception(std::current_exception());
      }
      prepared.set_value();
      run();
    });
    outcome.get();
  }

  void stop() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
  }

  void post(Task task) {
    std::unique_lock lock(posted_mutex_);
    const bool first_of_batch = posted_.empty();
    posted_.push_back(std::move(task));
    lock.unlock();
    if (!first_of_batch) return;
    if (context_.get_executor().running_in_this_thread()) return boost::asio::post(context_, [this] { run_posted(); });

    // Wake the thread through an eventfd. Asio's own post would wake it while holding a lock that it needs at once,
    // which costs two more context switches.
    ::eventfd_write(doorbell_.native_handle(), 1);
  }

  // Asio runs a posted handler after those that are ready already, and does not sleep while one waits.
  void defer(Task task) {
    deferred_.push_back(std::move(task));
    if (!std::exchange(deferred_due_, true)) boost::asio::post(context_, [this] { run_deferred(); });
  }

  TimerId start_timer(TimePoint when, Task task) {
    const TimerId id(++timers_started_);
    timers_.emplace(std::pair(when, id), std::move(task));
    deadlines_.emplace(id, when);
    ring_by(when);
    return id;
  }

  // The system timer stays set: an occasional needless wake-up is cheaper than a system call for each cancellation.
  void cancel_timer(TimerId id) {
    const auto deadline = deadlines_.extract(id);
    if (deadline) timers_.extract({deadline.mapped(), id});
  }

  boost::asio::io_context& context() { return context_; }
  std::span<char> read_space() { return {read_space_.get(), read_space_bytes}; }

 private:
  void run() {
    pthread_setname_np(pthread_self(), name_.substr(0, 15).c_str());
    block_broken_pipe_signal();
    answer_doorbell();
    try {
      context_.run();
    } catch (const std::exception& failure) {
      log::error("stopping after an unexpected failure on the thread {}: {}", name_, failure.what());
      std::abort();
    }
  }

  // Each task is destroyed as soon as it has run, since what it holds may be large or may close a connection.
  void run_batch() {
    for (Task& task : batch_) std::exchange(task, nullptr)();
    batch_.clear();
  }

  void answer_doorbell() {
    doorbell_.async_read_some(boost::asio::buffer(&rings_, sizeof rings_),
                              [this](boost::system::error_code failure, std::size_t) {
                                if (failure) throw boost::system::system_error(failure);
                                run_posted();
                                answer_doorbell();
                              });
  }

  void run_posted() {
    {
      const std::lock_guard lock(posted_mutex_);
      batch_.swap(posted_);
    }
    run_batch();
  }

  void run_deferred() {
    for (int round = 0; round < deferred_rounds_per_turn && !deferred_.empty(); ++round) {
      batch_.swap(deferred_);
      run_batch();
    }
    deferred_due_ = !deferred_.empty();
    if (deferred_due_) boost::asio::post(context_, [this] { run_deferred(); });
  }

  void ring_by(TimePoint when) {
    if (when >= alarm_set_for_) return;
    alarm_set_for_ = when;
    alarm_.expire_at(when);
  }

  // Timers started during this call wait for the next wake-up, so that one which restarts itself cannot hold the loop.
  void run_timers() {
    const TimePoint now = boot_clock_now();
    const TimerId newest(timers_started_);
    alarm_set_for_ = TimePoint::min();
    while (!timers_.empty()) {
      const auto [when, id] = timers_.begin()->first;
      if (when > now || id > newest) break;
      deadlines_.erase(id);
      timers_.extract(timers_.begin()).mapped()();
    }
    alarm_set_for_ = TimePoint::max();
    if (!timers_.empty()) ring_by(timers_.begin()->first.first);
  }

  std::string name_;
  std::unique_ptr<char[]> read_space_ = std::make_unique_for_overwrite<char[]>(read_space_bytes);

  std::mutex posted_mutex_;
  std::vector<Task> posted_;
  std::vector<Task> deferred_;
  bool deferred_due_ = false;
  std::vector<Task> batch_;

  std::map<std::pair<TimePoint, TimerId>, Task> timers_;
  std::map<TimerId, TimePoint> deadlines_;
  std::uint64_t timers_started_ = 0;
  TimePoint alarm_set_for_ = TimePoint::max();

  boost::asio::io_context context_{1};
  BootClockTimer alarm_{context_, [this] { run_timers(); }};
  boost::asio::posix::stream_descriptor doorbell_{context_, ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  eventfd_t rings_ = 0;
  std::thread thread_;
};

EventLoop::EventLoop(std::string name, Start when) : state_(std::make_unique<State>(std::move(name))) {
  if (when == Start::Now) start();
}
EventLoop::~EventLoop() = default;

void EventLoop::start() { state_->start(); }
void EventLoop::start_after(const Task& prepare) { state_->start_after(prepare); }

void EventLoop::post(Task task) { state_->post(std::move(task)); }
void EventLoop::defer(Task task) { state_->defer(std::move(task)); }
TimerId EventLoop::start_timer(TimePoint when, Task task) { return state_->start_timer(when, std::move(task)); }
void EventLoop::cancel_timer(TimerId timer) { state_->cancel_timer(timer); }
TimePoint EventLoop::now() const { return boot_clock_now(); }
WallTime EventLoop::wall_time() const { return std::chrono::floor<Milliseconds>(std::chrono::system_clock::now()); }

void EventLoop::run_and_wait(const Task& task) {
  auto job = std::make_shared<std::packaged_task<void()>>(std::cref(task));
  std::future<void> done = job->get_future();
  post([job] { (*job)(); });
  done.get();
}

void EventLoop::stop() { state_->stop(); }
boost::asio::io_context& EventLoop::context() { return state_->context(); }
std::span<char> EventLoop::read_space() { return state_->read_space(); }

EventLoop& EventLoop::of(Executor& executor) {
  auto* loop = dynamic_cast<EventLoop*>(&executor);
  WARREN_CHECK(loop, "real sockets live on real event loops");
  return *loop;
}

}  // namespace warren
