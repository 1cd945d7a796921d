#include "server/node/directory_generation.hpp"

#include "base/log.hpp"

namespace warren::server {
namespace {

// The number rises soon after a pause ends, and then costs one sync a second.
constexpr Duration generation_idle_interval = 100ms;
constexpr Duration generation_busy_interval = 1s;

}  // namespace

DirectoryGeneration::DirectoryGeneration(Executor& executor, cluster::FileSystem& files, const std::string& messages)
    : file_(files, messages, "generation-0"), timer_(executor) {
  try {
    latest_ = found_ = file_.read().value_or(0);
  } catch (const cluster::DiskError& error) {
    log::warning("ignoring {}: {}", file_.path(), error.what());
  }
}

void DirectoryGeneration::start(const cluster::Store& store, cluster::Consensus& consensus) {
  timer_.start(generation_idle_interval, [&] { tick(store, consensus); });
}

// A node that does not serve may yet prove to be an older copy, so its number must not catch up meanwhile.
void DirectoryGeneration::tick(const cluster::Store& store, cluster::Consensus& consensus) {
  const cluster::ClusterViewPtr view = consensus.view();
  const std::uint64_t syncs = store.syncs();
  const bool has_witnesses = view->level >= feature::directory_proofs && view->members.size() > 1;
  const bool due = latest_ == 0 || syncs != syncs_counted_;
  if (!due || !has_witnesses || view->service != cluster::Service::Serving) return start(store, consensus);

  const Duration pause = latest_ == 0 ? generation_idle_interval : generation_busy_interval;
  timer_.start(pause, [&] { tick(store, consensus); });
  try {
    file_.write(latest_ + 1);
    syncs_counted_ = syncs;
    consensus.report_generation(++latest_);
  } catch (const cluster::DiskError& error) {
    log::debug("{}", error.what());  // The store reports a failing disk.
  }
}

}  // namespace warren::server
