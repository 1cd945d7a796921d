#include "server/node/node.hpp"

#include <atomic>
#include <functional>

#include "base/log.hpp"
#include "base/random.hpp"
#include "cluster/consensus/cluster.hpp"
#include "cluster/storage/store.hpp"
#include "server/bridges/host/host.hpp"
#include "server/mqtt/service.hpp"
#include "server/node/directory_check.hpp"
#include "server/node/directory_generation.hpp"
#include "server/node/event_log.hpp"
#include "server/node/loop.hpp"
#include "server/node/notice_feed.hpp"
#include "server/node/pattern_check.hpp"
#include "server/node/shutdown.hpp"
#include "server/node/startup.hpp"
#include "server/operations/copy_check.hpp"
#include "server/operations/outage_events.hpp"
#include "server/operations/supervisor.hpp"
#include "server/queue/clock/clock_sync.hpp"
#include "server/session/client_counter.hpp"
#include "server/stats/alarm_events.hpp"
#include "server/stats/alarms.hpp"
#include "server/stats/statistics.hpp"

namespace warren::server {
namespace {

class AssembledNode final : public Node {
 public:
  AssembledNode(NodeConfig config, NodeDrivers drivers)
      : config_(std::move(config)),
        drivers_(std::move(drivers)),
        random_(config_.seed),
        metadata_(random_.next(), config_.catalog_step_size),
        authenticator_(metadata_, drivers_.hashing, config_.hashing, drivers_.random_bytes, drivers_.logins),
        generation_(drivers_.background, drivers_.files, config_.messages_directory.string()) {}

  Result<> assemble() {
    config_.cluster.boot = random_.id<BootId>();
    const auto trust = check_directory(drivers_.raft_store, drivers_.files, config_.messages_directory.string());
    WARREN_TRY(trust);
    WARREN_TRY(open_store());
    if (*trust == MessageStoreTrust::Unproved) {
      log::warning("nothing proves that {} belongs with cluster.db, so no copy in it counts as in sync",
                   config_.messages_directory.string());
      WARREN_TRY(store_->distrust());
    }
    WARREN_TRY(open_cluster());
    WARREN_TRY(stamp_directory(drivers_.raft_store, *store_, config_.cluster.boot));
    make_loops();
    make_monitoring();
    notice_feed_.emplace(metadata_, authenticator_, consensus(), loops_.front()->sessions->context());
    clock_sync_.emplace(ClockSync::Parts{clock_, drivers_.supervision, consensus(), rpc(), drivers_.background,
                                         ClockFile(drivers_.files, config_.messages_directory.string())});
    metadata_.check_patterns_with(
        std::bind_front(&PatternCheck::run, PatternCheck(rpc(), consensus(), drivers_.management)));
    serve_copy_checks(rpc(), drivers_.management, std::bind_front(&AssembledNode::verify_replica, this));
    supervisor_.emplace(drivers_.supervision, metadata_, consensus());
    outage_events_.emplace(drivers_.supervision, metadata_, consensus());
    make_bridge_host();
    startup_.emplace(config_, drivers_, metadata_, consensus());
    metadata_.subscribe([this](const Changes& changes) {
      event_log_.catch_up(*metadata_.read(), consensus().view()->service);
      if (changes.replaced) drivers_.management.post([this] { record_replacement(); });
      if (changes.empty()) return;
      const auto shared = std::make_shared<const Changes>(changes);
      on_each_loop([shared](Loop& loop) { loop.on_changes(*shared); });
      if (changes.everything || !changes.deleted_queues.empty() || !changes.queue_churn.empty()) {
        drivers_.management.post([this, shared] { statistics_->on_changes(*shared); });
      }
    });
    return {};
  }

  void start() override {
    std::vector<cluster::DataConnectionHandler*> handlers;
    handlers.reserve(loops_.size());
    for (const auto& loop : loops_) handlers.push_back(&loop->dispatcher);
    drivers_.management.post([this] {
      statistics_->start();
      startup_->advance();
    });
    store_->start();
    // A node without a cluster port can never have witnesses.
    if (!config_.cluster.alone()) drivers_.background.post([this] { generation_.start(*store_, consensus()); });
    cluster_->start(std::move(handlers));
  }

  Result<> listen(Protocol protocol, Network& network, const Address& address) override {
    const AcceptClient acceptor = acceptor_for(protocol, *mqtt_);
    if (!acceptor) return Error{ErrorCode::NotImplemented, "this build lacks the protocol"};
    auto listener = network.listen(*drivers_.loops.front(), address,
                                   [this, acceptor](const StreamPtr& stream) { accept(acceptor, stream); });
    WARREN_TRY(listener);
    listeners_.push_back(*std::move(listener));
    return {};
  }

  void before_ready(std::function<void(Task done)> step) override { startup_->add(std::move(step)); }
  void stop(Task done) override;

  Result<> readiness() const override {
    const cluster::ClusterViewPtr view = cluster_->consensus().view();
    if (stopping_) return Error{ErrorCode::Unavailable, "this node is stopping"};
    if (view->service != cluster::Service::Serving) return Error{ErrorCode::Unavailable, view->trouble};
    if (!cluster_->consensus().serving(drivers_.management.now())) {
      return Error{ErrorCode::Unavailable, "this node's lease has run out: its disk may be full or hanging"};
    }
    if (!startup_->finished()) return Error{ErrorCode::Unavailable, "this node is starting"};
    return {};
  }

  const NodeConfig& config() const override { return config_; }
  Executor& management() override { return drivers_.management; }
  Executor& imports() override { return drivers_.imports; }
  Metadata& metadata() override { return metadata_; }
  cluster::Consensus& consensus() override { return cluster_->consensus(); }
  NodeRpc& rpc() override { return loops_.front()->rpc; }
  Authenticator& authenticator() override { return authenticator_; }
  const std::vector<LoopParts>& loops() override { return loop_parts_; }
  Statistics& statistics() override { return *statistics_; }

 private:
  Result<> open_store();
  Result<> open_cluster();
  void make_loops();
  void make_monitoring();
  void make_bridge_host();
  void verify_replica(QueueId queue, const std::function<void(bool intact)>& done);
  void record_replacement();
  void on_view(const cluster::ClusterViewPtr& view);
  void accept(const AcceptClient& acceptor, const StreamPtr& stream);

  void on_each_loop(const std::function<void(Loop&)>& work) {
    for (const auto& loop : loops_) loop->context.executor.post([&loop = *loop, work] { work(loop); });
  }

  NodeConfig config_;
  NodeDrivers drivers_;
  Random random_;
  Metadata metadata_;
  ClusterClock clock_;
  EventLog event_log_;
  Authenticator authenticator_;
  DirectoryGeneration generation_;
  std::unique_ptr<cluster::Store> store_;
  std::unique_ptr<cluster::Cluster> cluster_;
  std::optional<session::ClientCounter> client_counter_;
  std::optional<mqtt::Service> mqtt_;
  live::FilterTable live_filters_;
  std::vector<LoopDispatcher::Target> targets_;
  std::vector<std::unique_ptr<Loop>> loops_;
  std::vector<LoopParts> loop_parts_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::size_t accepted_ = 0;
  std::optional<AlarmEvents> alarm_events_;
  std::optional<OutageEvents> outage_events_;
  std::optional<Alarms> alarms_;
  std::optional<Statistics> statistics_;
  std::optional<NoticeFeed> notice_feed_;
  std::optional<ClockSync> clock_sync_;
  std::optional<Supervisor> supervisor_;
  std::optional<bridges::Host> bridge_host_;
  std::optional<Startup> startup_;
  std::optional<Shutdown> shutdown_;
  std::atomic<bool> stopping_ = false;
};

Result<> AssembledNode::open_store() {
  // A lone node on a full disk goes on serving, so that consumers can make room. No other node could take its queues.
  const auto on_trouble = [this](const std::optional<cluster::DiskTrouble>& trouble) {
    consensus().report_store_trouble(trouble && !(trouble->full && config_.cluster.alone()));
  };
  auto store = cluster::Store::open({.files = drivers_.files,
                                     .directory = config_.messages_directory.string(),
                                     .options = config_.store,
                                     .journal = drivers_.journal,
                                     .background = drivers_.background,
                                     .loops = drivers_.loops,
                                     .seed = random_.next(),
                                     .boot_id = ReplicaId(config_.cluster.boot.value()),
                                     .on_trouble = on_trouble});
  WARREN_TRY(store);
  store_ = *std::move(store);
  return {};
}

Result<> AssembledNode::open_cluster() {
  config_.cluster.store = store_->id();
  config_.cluster.store_holds_queues = !store_->recovered_queues().empty();
  config_.cluster.generation = generation_.found();
  config_.cluster.seed = random_.next();
  auto cluster = cluster::Cluster::open(config_.cluster, {.network = drivers_.peer_network,
                                                          .control = drivers_.control,
                                                          .consensus = drivers_.consensus,
                                                          .snapshots = drivers_.snapshots,
                                                          .loops = drivers_.loops,
                                                          .store = drivers_.raft_store,
                                                          .machine = metadata_,
                                                          .on_view = [this](const auto& view) { on_view(view); },
                                                          .on_fatal = drivers_.on_fatal});
  WARREN_TRY(cluster);
  cluster_ = *std::move(cluster);
  metadata_.attach(consensus());
  return {};
}

void AssembledNode::make_loops() {
  for (Executor* executor : drivers_.loops) {
    const auto index = static_cast<std::uint32_t>(loops_.size());
    loops_.push_back(std::make_unique<Loop>(Loop::Setup{index, drivers_.loops.size(), config_.queues_per_slice,
                                                        *executor, metadata_, *cluster_, *store_, targets_,
                                                        random_.id<cluster::OriginId>(), clock_, live_filters_}));
    targets_.push_back({executor, loops_.back().get()});
  }
  client_counter_.emplace(rpc(), consensus(), drivers_.management);
  mqtt_.emplace(config_.mqtt, rpc(), consensus(), *drivers_.loops.front());
  session::Settings settings = config_.sessions;
  settings.properties_max_bytes = config_.amqp.properties_max_bytes();
  for (const auto& loop : loops_) {
    Executor& executor = loop->context.executor;
    loop->sessions.emplace(session::Services{executor, loop->gateway, metadata_, authenticator_, consensus(),
                                             *client_counter_, loop->context.taps, config_.deliveries_per_slice},
                           settings, loop->context.index, random_.next());
    mqtt_->add_loop(*loop->sessions, loop->live_topics, ~config_.seed + loop->context.index);
    loop_parts_.push_back({executor, loop->gateway, loop->host, *loop->sessions});
  }
}

void AssembledNode::make_monitoring() {
  const auto block_publishers = [this](std::optional<ResourceAlarm> alarm) {
    on_each_loop([alarm](Loop& loop) { loop.sessions->set_alarm(alarm); });
  };
  alarm_events_.emplace(drivers_.supervision, metadata_, consensus());
  const auto record = std::bind_front(&AlarmEvents::on_alarm, &*alarm_events_);
  const auto pause_filling = [this](const std::set<NodeId>& nodes) {
    on_each_loop([nodes](Loop& loop) { loop.host.on_disk_alarms(nodes); });
  };
  alarms_.emplace(config_.alarms, AlarmSources{drivers_.supervision, rpc(), [this] { return consensus().view(); },
                                               drivers_.resources, drivers_.files, config_.messages_directory.string(),
                                               block_publishers, record, pause_filling});

  StatsSources sources{drivers_.management,
                       metadata_,
                       consensus(),
                       rpc(),
                       {},
                       [this] { return alarms_->usage(); },
                       [this] { return store_->sync_times(); }};
  for (const LoopParts& loop : loop_parts_) sources.loops.push_back({loop.executor, loop.queues, loop.sessions});
  statistics_.emplace(std::move(sources));
}

void AssembledNode::make_bridge_host() {
  bridges::Host::Parts parts{drivers_.bridges, metadata_, consensus(), rpc(), {}, drivers_.client_networks};
  for (const LoopParts& loop : loop_parts_) parts.loops.push_back(&loop.sessions);
  bridge_host_.emplace(parts);
}

void AssembledNode::verify_replica(QueueId queue, const std::function<void(bool intact)>& done) {
  Loop& loop = *loops_[queue.value() % loops_.size()];
  loop.context.executor.post([&loop, queue, done] { loop.host.verify(queue, done); });
}

void AssembledNode::record_replacement() {
  const std::string text =
      "the catalog of " + config_.cluster.name + " differed from the other members', and was replaced with theirs";
  metadata_.submit(RecordEvent{EventKind::Membership, "catalog_replaced", consensus().view()->self, text},
                   drivers_.management, [](const Result<Outcome>&) {});
}

void AssembledNode::on_view(const cluster::ClusterViewPtr& view) {
  store_->allow(view->level);
  on_each_loop([this, view](Loop& loop) {
    if (view->level >= feature::pieces)
      cluster_->connections(loop.context.index).allow_pieces(config_.frame_piece_bytes);
    loop.on_view(view);
  });
  supervisor_->on_view_changed();
  bridge_host_->request_review();
  drivers_.supervision.post([this] {
    clock_sync_->advance();
    alarm_events_->review();
    outage_events_->review();
  });
  drivers_.management.post([this] { startup_->advance(); });
}

void AssembledNode::accept(const AcceptClient& acceptor, const StreamPtr& stream) {
  // Drop the client while start-up is still creating users. Clients try again after a closed socket, but give up after
  // a refused login.
  if (!startup_->finished() && consensus().view()->service == cluster::Service::Serving) return;

  Loop& loop = *loops_[accepted_++ % loops_.size()];
  stream->move_to(loop.context.executor);
  loop.context.executor.hand_off([this, &loop, acceptor, stream] { acceptor(*loop.sessions, config_, stream); });
}

void AssembledNode::stop(Task done) {
  if (stopping_.exchange(true)) return;
  const auto announce = [this](const Task& finished) {
    consensus().prepare_to_stop([finished](const Result<>&) { finished(); });
    bridge_host_->stop(finished);
  };
  const auto close_clients = [this](const Task& finished) {
    on_each_loop([finished](Loop& loop) {
      loop.sessions->shut_down("broker forced connection closure with reason 'shutdown'", finished);
    });
  };
  const auto hand_over = [this](const Task& finished) {
    on_each_loop([finished](Loop& loop) { loop.host.stop(finished); });
  };
  const auto flush_store = [this](const Task& finished) {
    store_->close(drivers_.management, [finished](const Result<>& closed) {
      if (!closed) log::error("could not flush the messages: {}", closed.error().message);
      finished();
    });
  };
  // Together these stay within the ten seconds that Docker allows before it kills.
  shutdown_.emplace(drivers_.management,
                    std::list<Shutdown::Step>{{"telling the other nodes, and stopping the bridges", 1s, 2, announce},
                                              {"closing the clients", 1500ms, loops_.size(), close_clients},
                                              {"handing the masters over", 4s, loops_.size(), hand_over},
                                              {"flushing the messages", 3s, 1, flush_store}},
                    std::move(done));
}

}  // namespace

Result<std::unique_ptr<Node>> Node::open(NodeConfig config, NodeDrivers drivers) {
  auto node = std::make_unique<AssembledNode>(std::move(config), std::move(drivers));
  WARREN_TRY(node->assemble());
  return std::unique_ptr<Node>(std::move(node));
}

}  // namespace warren::server
