#include "cli/bench/bench_run.hpp"

#include <fmt/core.h>

namespace warren::cli {
namespace amqp = server::amqp;
namespace {

constexpr int bench_timeout_seconds = 60;

}  // namespace

std::int64_t BenchFigures::latency_us(double quantile) const {
  std::uint64_t samples = 0;
  for (const auto& [latency, times] : latencies) samples += times;
  auto below = static_cast<std::uint64_t>(quantile * static_cast<double>(samples));
  for (const auto& [latency, times] : latencies) {
    if (times > below) return latency;
    below -= times;
  }
  return 0;
}

BenchRun::BenchRun(Executor& executor, Network& network, BenchPlan plan,
                   std::function<void(const BenchFigures&)> on_second, Completion<BenchFigures> done)
    : executor_(executor),
      plan_(std::move(plan)),
      on_second_(std::move(on_second)),
      done_(std::move(done)),
      declarer_(executor, network, plan_.publish_to,
                {.on_failure = [this](Error error) { complete(std::move(error)); }}),
      phase_timer_(executor),
      pace_timer_(executor),
      second_timer_(executor) {
  const BenchContext context{.executor = executor,
                             .network = network,
                             .plan = plan_,
                             .latencies = latencies_,
                             .on_failure = [this](Error error) { complete(std::move(error)); },
                             .on_progress = [this] { on_progress(); }};
  if (plan_.mode == BenchMode::Rpc) rpc_ = std::make_unique<BenchRpc>(context);
  for (std::uint64_t i = 0; (plan_.publishes() || plan_.consumes()) && i < plan_.queues; ++i) {
    flows_.emplace_back(context, plan_.queue_name(i));
  }
}

void BenchRun::start() {
  phase_timer_.start(std::chrono::seconds(bench_timeout_seconds), [this] {
    complete(Error{ErrorCode::Unavailable, plan_.publish_to.uri.address.text() + " does not answer"});
  });
  if (rpc_) rpc_->prepare([this] { begin_load(); });
  if (plan_.mode == BenchMode::Declare) declarer_.open([this] { begin_load(); });
  const Task prepared = after_all_flows([this] { begin_load(); });
  for (BenchFlow& flow : flows_) flow.prepare(prepared);
}

void BenchRun::begin_load() {
  loading_ = true;
  phase_timer_.cancel();
  measured_from_ = executor_.now();
  second_timer_.start(1s, [this] { report_second(); });
  if (plan_.mode == BenchMode::Flow) {
    phase_timer_.start(plan_.warm_up, [this] {
      measured_from_ = executor_.now();
      count_at_start_ = completed();
      latencies_.clear();
      phase_timer_.start(plan_.length, [this] { end_load(); });
    });
  }
  if (rpc_) rpc_->start();
  if (plan_.mode == BenchMode::Declare) declare_next();
  for (BenchFlow& flow : flows_) flow.start();
  if (plan_.rate > 0) pace();
}

void BenchRun::pace() {
  if (!loading_) return;
  pace_timer_.start(200us, [this] { pace(); });
  for (BenchFlow& flow : flows_) flow.publish();
}

void BenchRun::report_second() {
  const std::uint64_t count = completed() - std::exchange(count_last_second_, completed());
  BenchFigures second{.count = count, .elapsed = 1s};
  for (const BenchFlow& flow : flows_) second.blocked = std::max(second.blocked, flow.blocked());
  on_second_(second);
  second_timer_.start(1s, [this] { report_second(); });
  silent_seconds_ = count == 0 ? silent_seconds_ + 1 : 0;
  if (silent_seconds_ < bench_timeout_seconds) return;
  complete(Error{ErrorCode::Io, fmt::format("nothing has moved for {} s, after {}", silent_seconds_, completed())});
}

void BenchRun::on_progress() {
  if (loading_ && plan_.mode != BenchMode::Flow && completed() >= plan_.count * plan_.queues) end_load();
}

void BenchRun::declare_next() {
  if (declared_ == plan_.count) {
    end_load();
    return;
  }
  declarer_.call<amqp::QueueDeclareOk>(plan_.declaration(plan_.queue_name(declared_)), [this] {
    const std::string queue = plan_.queue_name(declared_);
    const std::string key = queue + ".#";
    declarer_.call<amqp::QueueBindOk>(amqp::QueueBind{queue, "amq.topic", key}, [this] {
      ++declared_;
      declare_next();
    });
  });
}

void BenchRun::end_load() {
  loading_ = false;
  second_timer_.cancel();
  figures_ = {
      .count = completed() - count_at_start_, .elapsed = executor_.now() - measured_from_, .latencies = latencies_};
  // A broker that has blocked the publisher does not read its close either, so report the figures after a timeout.
  phase_timer_.start(10s + declared_ * 100ms, [this] { complete(figures_); });
  if (rpc_) rpc_->finish([this] { complete(figures_); });
  if (plan_.mode == BenchMode::Declare) delete_declared();
  const Task finished = after_all_flows([this] { complete(figures_); });
  for (BenchFlow& flow : flows_) flow.finish(finished);
}

void BenchRun::delete_declared() {
  if (declared_ == 0) {
    declarer_.close([this] { complete(figures_); });
    return;
  }
  const std::string queue = plan_.queue_name(--declared_);
  declarer_.call<amqp::QueueDeleteOk>(amqp::QueueDelete{.queue = queue, .if_empty = plan_.queue_type == "classic"},
                                      [this] { delete_declared(); });
}

void BenchRun::complete(Result<BenchFigures> result) {
  loading_ = false;
  phase_timer_.cancel();  // A run that has failed must not go on to delete its queues.
  if (done_) std::exchange(done_, {})(std::move(result));
}

std::uint64_t BenchRun::completed() const {
  std::uint64_t count = rpc_ ? rpc_->completed() : declared_;
  for (const BenchFlow& flow : flows_) count += flow.completed();
  return count;
}

Task BenchRun::after_all_flows(Task task) const {
  return [left = std::make_shared<std::size_t>(flows_.size()), task = std::move(task)] {
    if (--*left == 0) task();
  };
}

}  // namespace warren::cli
