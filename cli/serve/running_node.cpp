#include "cli/serve/running_node.hpp"

#include <cstdlib>
#include <cstring>
#include <future>

#include "base/crypto.hpp"
#include "base/io/tcp_client_networks.hpp"
#include "base/pattern.hpp"
#include "cli/command.hpp"
#include "cli/serve/client_ports.hpp"
#include "cli/serve/process.hpp"
#include "cli/serve/process_resources.hpp"
#include "cluster/consensus/store/raft_store.hpp"
#include "cluster/storage/files/file_system.hpp"
#include "server/definitions/import.hpp"
#include "server/node/node.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/management_server.hpp"
#include "web/websocket/network.hpp"

namespace warren::cli {
namespace {

// As descriptors run out, clients are refused first, then the console. The store and the peers get the rest.
constexpr int descriptors_kept_from_clients = 192;
constexpr int descriptors_kept_from_http = 96;

// Heartbeats have a peer connection of their own, so they cannot reveal that the network has silently dropped one that
// carries messages. This timeout does.
constexpr std::chrono::seconds peer_silence_limit = 20s;

// A resolver may wait 5 s for each of several dead name servers before it asks one that answers.
constexpr Duration peer_lookup_limit = 30s;

constexpr Duration import_retry_delay = 1s;

// Within the 30 s that the systemd unit and the Compose file allow.
constexpr Duration stop_limit = 25s;

// Confirmed messages are on disk, so ending at once is as safe as any crash.
[[noreturn]] void exit_at_once(std::string_view cause) {
  log::set_level(log::Level::Error);
  log::error("{}", cause);
  std::_Exit(static_cast<int>(Exit::Failed));
}

std::uint64_t fresh_seed() {
  std::uint64_t seed = 0;
  std::memcpy(&seed, crypto::random_bytes(sizeof seed).data(), sizeof seed);
  return seed;
}

std::string checked_definitions(const std::string& file) {
  std::string definitions = must(read_file(file, "definitions file"));
  if (const auto checked = server::check_definitions(definitions); !checked) {
    throw Failure(fmt::format("{}: {}", file, checked.error().message));
  }
  return definitions;
}

void warn_of_expiry(const TlsContext& tls) {
  const WallTime now = std::chrono::floor<Milliseconds>(std::chrono::system_clock::now());
  if (const auto warning = tls.expiry_warning(now)) log::warning("{}", *warning);
}

}  // namespace

void RunningNode::check_files(const ServeConfig& config) {
  if (!config.definitions_file.empty()) checked_definitions(config.definitions_file);
  must(server::logins::OutsideLogins::check_files(config.logins));
  if (!config.tls.certificate_file.empty()) warn_of_expiry(*must(TlsContext::load(config.tls)));
}

// What can be refused without touching the data directory comes first.
RunningNode::RunningNode(ServeConfig config) : config_(std::move(config)) {
  const bool imports = !config_.definitions_file.empty();
  if (imports) definitions_ = checked_definitions(config_.definitions_file);
  if (!config_.tls.certificate_file.empty()) tls_ = must(TlsContext::load(config_.tls));
  logins_ =
      must(server::logins::OutsideLogins::open(config_.logins, [&]() -> Executor& { return add_thread("logins"); }));
  directory_ = std::make_unique<DataDirectory>(config_.data_directory);

  // The heap gives each thread an arena of its own. The catalog is loaded on the thread that changes it later, so that
  // the memory of replaced records can be used again.
  EventLoop& consensus = add_thread("consensus");
  consensus.start_after([&] {
    open_node(consensus);
    open_ports();
    if (tls_) warn_of_expiry_daily();
    if (imports) node_->before_ready([this](const Task& done) { import_definitions(done); });
    raft_store_->when_full(cluster::RaftStore::WhenFull::Wait);
    node_->start();
  });
  for (const auto& thread : threads_) {
    if (thread.get() != &consensus) thread->start();
  }
}

RunningNode::~RunningNode() {
  for (const auto& thread : threads_) thread->stop();
}

bool RunningNode::reload_certificates() {
  if (!tls_) {
    log::info("nothing to reload: no port speaks TLS");
  } else if (const auto reloaded = tls_->reload(); !reloaded) {
    log::error("keeping the old certificates: {}", reloaded.error().message);
    return false;
  } else {
    log::info("reloaded the certificates");
    warn_of_expiry(*tls_);
  }
  return true;
}

bool RunningNode::started_as_removed() const {
  const cluster::ClusterViewPtr view = node_->consensus().view();
  return view->removed && view->service == cluster::Service::Starting;
}

void RunningNode::warn_of_expiry_daily() {
  warn_of_expiry(*tls_);
  Executor& home = node_->management();
  home.start_timer(home.now() + 24h, [this] { warn_of_expiry_daily(); });
}

void RunningNode::stop() {
  raft_store_->when_full(cluster::RaftStore::WhenFull::Fail);
  const auto stopped = std::make_shared<std::promise<void>>();
  const std::future<void> outcome = stopped->get_future();
  node_->management().post([this, stopped] { node_->stop([stopped] { stopped->set_value(); }); });
  if (outcome.wait_for(stop_limit) == std::future_status::timeout) {
    exit_at_once(fmt::format("gave up on stopping in good order after {:g} s", seconds_in(stop_limit)));
  }
}

EventLoop& RunningNode::add_thread(std::string name) {
  return *threads_.emplace_back(std::make_unique<EventLoop>(std::move(name), EventLoop::Start::Later));
}

Network& RunningNode::add_network(const TcpNetwork::Options& options) {
  return *networks_.emplace_back(std::make_unique<TcpNetwork>(options));
}

Network& RunningNode::add_network(const ClientPort& port) {
  const TrustedProxies& proxies = config_.proxies.trusted;
  Network& tcp = add_network({.tls = port.tls ? tls_ : nullptr,
                              .spare_descriptors = descriptors_kept_from_clients,
                              .proxies = config_.proxy_protocol ? proxies : TrustedProxies()});
  if (!port.websocket) return tcp;
  const web::websocket::Options mqtt{
      .subprotocols = {"mqtt", "mqttv3.1"}, .subprotocol_required = true, .proxies = proxies};
  const web::websocket::Options stomp{
      .subprotocols = {"v12.stomp", "v11.stomp", "v10.stomp"}, .text = true, .proxies = proxies};
  return *networks_.emplace_back(
      std::make_unique<web::websocket::ServerNetwork>(tcp, port.protocol == server::Protocol::Mqtt ? mqtt : stomp));
}

void RunningNode::open_node(Executor& consensus) {
  resources_ = make_process_resources();
  files_ = cluster::make_posix_file_system();
  const std::filesystem::path catalog_file = config_.data_directory / cluster::raft_store_file;
  restarted_ = std::filesystem::exists(catalog_file);
  raft_store_ = must(cluster::open_sqlite_store(catalog_file));
  config_.node.messages_directory = config_.data_directory / "messages";
  config_.node.seed = fresh_seed();
  config_.node.amqp.version = config_.node.cluster.release.version = WARREN_VERSION;
  config_.node.cluster.release.regex_library = Pattern::library_version();

  Network& peer_network = add_network({.tls = config_.cluster_tls ? tls_ : nullptr,
                                       .silence_limit = peer_silence_limit,
                                       .lookup_limit = peer_lookup_limit,
                                       .tls_use = config_.cluster_tls.value_or(TcpNetwork::TlsUse::Required)});
  std::vector<Executor*> loops(config_.threads > 0 ? config_.threads : usable_cores());
  for (std::size_t i = 0; i < loops.size(); ++i) loops[i] = &add_thread(fmt::format("loop-{}", i));
  Executor& background = add_thread("background");
  background.post(give_way_to_other_threads);  // It works for milliseconds at a time, and no confirm waits for it.
  node_ = must(server::Node::open(config_.node, {.loops = loops,
                                                 .control = add_thread("control"),
                                                 .consensus = consensus,
                                                 .snapshots = add_thread("snapshots"),
                                                 .journal = add_thread("journal"),
                                                 .background = background,
                                                 .management = add_thread("management"),
                                                 .supervision = add_thread("supervision"),
                                                 .hashing = add_thread("hashing"),
                                                 .bridges = add_thread("bridges"),
                                                 .imports = add_thread("imports"),
                                                 .peer_network = peer_network,
                                                 .client_networks = tcp_client_networks(),
                                                 .files = *files_,
                                                 .raft_store = *raft_store_,
                                                 .random_bytes = crypto::random_bytes,
                                                 .on_fatal = [](const Error& error) { exit_at_once(error.message); },
                                                 .resources = resources_.get(),
                                                 .logins = logins_->methods()}));
}

void RunningNode::open_ports() {
  const cluster::ClusterConfig& cluster = config_.node.cluster;
  management_server_ = std::make_unique<web::ManagementServer>(
      *node_, node_->management(), cluster.secret.empty() ? crypto::random_bytes(32) : cluster.secret,
      config_.http_limits, config_.proxies);
  if (tls_) management_server_->report_on(*tls_);

  std::string ports;
  const auto announce = [&](const std::string& protocol, const Address& address) {
    node_->statistics().add_listener({protocol, address});
    ports += fmt::format(", {} on {}", protocol, address.text());
  };
  const auto open = [&](auto& server, const char* protocol, const std::optional<Address>& address, Network& network) {
    if (!address) return;
    const Result<> listening = server.listen(network, *address);
    if (!listening) throw Failure(fmt::format("{} (the {} port)", listening.error().message, protocol));
    announce(protocol, *address);
  };
  for (const ClientPort& port : client_ports) {
    const std::optional<Address>& address = config_.*port.address;
    if (!address) continue;
    const Result<> listening = node_->listen(port.protocol, add_network(port), *address);
    if (!listening) throw Failure(fmt::format("{} (the {} port)", listening.error().message, port.name));
    announce(std::string(port.name), *address);
  }
  open(*management_server_, "http", config_.http, add_network({nullptr, descriptors_kept_from_http}));
  open(*management_server_, "https", config_.https, add_network({tls_, descriptors_kept_from_http}));
  if (config_.metrics) {
    const Result<> listening =
        management_server_->listen_for_metrics(add_network({nullptr, descriptors_kept_from_http}), *config_.metrics);
    if (!listening) throw Failure(fmt::format("{} (the metrics port)", listening.error().message));
    announce("http/prometheus", *config_.metrics);
  }
  if (!cluster.alone()) announce("clustering", cluster.listen);
  log::info("Warren {} starts with its data in {}{}", WARREN_VERSION, config_.data_directory.string(), ports);
}

// On the management thread. An import can be repeated, so one that met an election is tried again.
void RunningNode::import_definitions(const Task& done) {
  Executor& home = node_->management();
  const auto hash = [this, &home](std::string password, std::function<void(server::Password)> hashed) {
    node_->authenticator().hash(std::move(password), home, std::move(hashed));
  };
  const auto conclude = [this, &home, done](const Result<server::ImportReport>& report) {
    const std::string& file = config_.definitions_file;
    if (!report && report.error().code == ErrorCode::Unavailable) {
      home.start_timer(home.now() + import_retry_delay, [this, done] { import_definitions(done); });
      return;
    }
    if (report) {
      for (const std::string& warning : report->warnings) log::warning("{}: {}", file, warning);
      for (const std::string& caution : report->cautions) log::warning("{}: {}", file, caution);
      log::info("imported the definitions in {}", file);
    } else if (restarted_) {
      // Clients may have declared something differently since, which must not keep every node from restarting.
      log::error("starting without importing {}: {}", file, report.error().message);
      // A supervisor restarts a node that exited below, so even a file that was never imported can end up here.
      management_server_->add_start_up_warning(
          fmt::format("This node started without importing {}: {}", file, report.error().message));
    } else {
      exit_at_once(fmt::format("{}: {}", file, report.error().message));
    }
    definitions_ = std::string();
    done();
  };
  server::import_definitions(node_->metadata(), definitions_,
                             {.actor = {"start-up"}, .hash_password = hash, .at_start_up = true},
                             {home, node_->imports()}, conclude);
}

}  // namespace warren::cli
