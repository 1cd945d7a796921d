#include "tests/simulation/harness/simulated_node.hpp"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "server/node/node.hpp"
#include "tests/simulation/harness/disk_reader.hpp"
#include "tests/simulation/harness/simulated_thread.hpp"

namespace warren::test {

struct SimulatedNode::Process {
  std::vector<SimulatedThread*> threads_of(Part part) {
    if (part == Part::Queues) return loops;
    if (part == Part::Disk) return {journal, background};
    if (part == Part::Catalog) return {consensus};
    std::vector<SimulatedThread*> all;
    all.reserve(threads.size());
    for (SimulatedThread& thread : threads) all.push_back(&thread);
    return all;
  }

  std::deque<SimulatedThread> threads;
  std::vector<SimulatedThread*> loops;
  SimulatedThread* consensus = nullptr;
  SimulatedThread* journal = nullptr;
  SimulatedThread* background = nullptr;
  std::unique_ptr<server::Node> node;
  bool stopping = false;
};

SimulatedNode::SimulatedNode(VirtualTime& time, VirtualNetwork& network, Ledger& ledger, Machine machine)
    : time_(time),
      network_(network),
      ledger_(ledger),
      machine_(std::move(machine)),
      random_(machine_.seed),
      disk_(random_.next()) {}

SimulatedNode::~SimulatedNode() { end_process(); }

void SimulatedNode::start() {
  WARREN_CHECK(!running(), "a test starts a node that is down");
  note("starts");
  if (!std::exchange(powered_, true)) network_.rejoin(name());
  process_ = std::make_shared<Process>();

  server::NodeConfig config;
  config.cluster = machine_.cluster;
  config.messages_directory = "messages";
  config.store = machine_.store;
  config.frame_piece_bytes = machine_.frame_piece_bytes;
  config.catalog_step_size = 2;
  config.queues_per_slice = 2;
  config.deliveries_per_slice = 64;
  config.seed = random_.next();
  auto node = server::Node::open(std::move(config), make_drivers());
  if (!node) {
    note("cannot start: " + node.error().message);
    return end_process();
  }
  process_->node = std::move(*node);
  id_ = consensus().view()->self;
  metadata().subscribe([this](const server::Changes& changes) { tell_ledger(changes); });
  process_->node->start();
}

server::NodeDrivers SimulatedNode::make_drivers() {
  constexpr SimulatedThread::Lag busy{.one_in = 8, .longest = 1ms};
  constexpr SimulatedThread::Lag on_disk{.one_in = 1, .longest = 3ms};
  Process& process = *process_;
  const auto thread = [&](SimulatedThread::Lag lag) {
    return &process.threads.emplace_back(time_, clock_error_, name(), lag, random_.next());
  };
  while (process.loops.size() < machine_.loops) process.loops.push_back(thread(busy));
  process.consensus = thread(busy);
  process.journal = thread(on_disk);
  process.background = thread(on_disk);

  const auto random_bytes = [this](std::size_t count) {
    std::string bytes(count, '\0');
    std::ranges::generate(bytes, [this] { return static_cast<char>(random_.next()); });
    return bytes;
  };
  return {.loops = {process.loops.begin(), process.loops.end()},
          .control = *thread(busy),
          .consensus = *process.consensus,
          .snapshots = *thread(on_disk),
          .journal = *process.journal,
          .background = *process.background,
          .management = *thread(busy),
          .supervision = *thread(busy),
          .hashing = *thread(busy),
          .bridges = *thread(busy),
          .imports = *thread(busy),
          .peer_network = network_.host(host()),
          .client_networks =
              [this](const auto&) { return std::shared_ptr<Network>(&network_.host(host()), [](Network*) {}); },
          .files = disk_,
          .raft_store = raft_store_,
          .random_bytes = random_bytes,
          .on_fatal = [this](const Error& error) { exit_soon("fails: " + error.message); }};
}

void SimulatedNode::tell_ledger(const server::Changes& changes) {
  const server::CatalogGuard catalog = metadata().read();
  if (changes.everything) {
    for (const auto& [id, queue] : catalog->queues) ledger_.applied(*queue, *catalog);
  }
  for (const QueueId id : changes.queues) ledger_.applied(*catalog->queue(id), *catalog);
  for (const QueueId id : changes.deleted_queues) ledger_.deleted(id);
}

void SimulatedNode::stop() {
  if (!running() || std::exchange(process_->stopping, true)) return;
  note("is asked to stop");
  management().post([this] { process_->node->stop([this] { exit_soon("has stopped"); }); });
}

// A process cannot be destroyed from inside one of its own tasks.
void SimulatedNode::exit_soon(const std::string& why) {
  note(why);
  time_.after({}, [this, alive = life()] {
    if (!alive.expired()) end_process();
  });
}

void SimulatedNode::kill() {
  note("is killed");
  end_process();
}

void SimulatedNode::cut_power(VirtualDisk::Unsynced fate) {
  note("loses power");
  network_.cut_power(name());
  powered_ = false;
  end_process();
  disk_.cut_power(fate);
  raft_store_.cut_power();
}

void SimulatedNode::wipe() {
  note("is wiped");
  end_process();
  disk_.wipe();
  raft_store_.wipe();
  id_ = {};
}

void SimulatedNode::corrupt(std::string_view bytes) {
  WARREN_CHECK(disk_holds(bytes), "a test corrupts something that is on the disk");
  for (const auto& [path, offset] : places_of(disk_, bytes)) disk_.flip_bit(path, offset);
}

void SimulatedNode::revert_messages(const VirtualDisk& earlier) {
  WARREN_CHECK(!running(), "a test reverts the files of a node that is down");
  note("gets older message files");
  const VirtualDisk present = disk_.copy();
  disk_.restore(earlier);
  for (const char* telltale : {"messages/owner-0", "messages/generation-0"}) disk_.restore(present, telltale);
}

void SimulatedNode::restore(const Directory& directory) {
  WARREN_CHECK(!running(), "a test replaces the directory of a node that is down");
  note("gets another data directory");
  disk_.restore(directory.disk);
  raft_store_ = directory.raft_store;
}

std::unique_ptr<SimulatedNode> SimulatedNode::clone() const {
  Machine other = machine_;
  other.cluster.listen.host += "-clone";
  other.cluster.advertised = other.cluster.listen;
  other.seed = ~machine_.seed + static_cast<std::uint64_t>(time_.now().time_since_epoch().count());
  auto clone = std::make_unique<SimulatedNode>(time_, network_, ledger_, std::move(other));
  clone->restore(snapshot());
  return clone;
}

void SimulatedNode::end_process() {
  if (!running()) return;
  for (SimulatedThread& thread : process_->threads) thread.stop();
  process_.reset();
  ledger_.process_ended();
}

void SimulatedNode::set_clock_error(Milliseconds error) {
  note(fmt::format("has a clock that is {} s ahead", seconds_in(error)));
  clock_error_ = error;
}

void SimulatedNode::hold(Part part) {
  if (!running()) return;
  note(fmt::format("holds part {}", static_cast<int>(part)));
  for (SimulatedThread* thread : process_->threads_of(part)) thread->hold();
}

void SimulatedNode::release(Part part) {
  if (!running()) return;
  note(fmt::format("releases part {}", static_cast<int>(part)));
  for (SimulatedThread* thread : process_->threads_of(part)) thread->release();
}

void SimulatedNode::note(std::string_view what) const {
  speak_as("test", time_.now());
  log::info("{} {}", name(), what);
}

bool SimulatedNode::stopping() const { return running() && process_->stopping; }

bool SimulatedNode::serving() const {
  return running() && !stopping() && consensus().serving(time_.now()) && process_->node->readiness();
}

bool SimulatedNode::disk_holds(std::string_view bytes) const {
  const auto holds = [&](const std::string& path) { return disk_.contents(path).find(bytes) != std::string::npos; };
  return std::ranges::any_of(disk_.paths(), holds) ||
         !places_of(disk_, bytes).empty();  // The first is much the quicker.
}

server::Metadata& SimulatedNode::metadata() const { return process_->node->metadata(); }
cluster::Consensus& SimulatedNode::consensus() const { return process_->node->consensus(); }
server::Operations SimulatedNode::operations() const {
  return {metadata(), consensus(), &rpc(), management(), {"operator"}};
}
server::NodeRpc& SimulatedNode::rpc() const { return process_->node->rpc(); }
Executor& SimulatedNode::management() const { return process_->node->management(); }
Executor& SimulatedNode::loop(std::size_t index) const { return *process_->loops.at(index); }
server::Gateway& SimulatedNode::gateway(std::size_t loop) const { return process_->node->loops().at(loop).gateway; }

server::session::Registry& SimulatedNode::sessions(std::size_t loop) const {
  return process_->node->loops().at(loop).sessions;
}

std::optional<server::QueueReport> SimulatedNode::report(QueueId queue) const {
  return process_->node->loops().at(queue.value() % loop_count()).queues.report(queue);
}

}  // namespace warren::test
