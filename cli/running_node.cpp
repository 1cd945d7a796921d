#include "cli/running_node.hpp"

#include <cstdlib>
#include <cstring>
#include <future>

#include "base/crypto.hpp"
#include "cli/command.hpp"
#include "cli/process.hpp"
#include "cluster/consensus/raft_store.hpp"
#include "cluster/storage/file_system.hpp"
#include "server/definitions/import.hpp"
#include "server/node/node.hpp"
#include "web/api/management_server.hpp"

namespace warren::cli {
namespace {

// As descriptors run out, AMQP clients are refused first, then the console. The store and the peers get the rest.
constexpr int descriptors_kept_from_amqp = 192;
constexpr int descriptors_kept_from_http = 96;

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

}  // namespace

// What can be refused without touching the data directory comes first.
RunningNode::RunningNode(ServeConfig config) : config_(std::move(config)) {
  const bool imports = !config_.definitions_file.empty();
  std::string definitions = imports ? checked_definitions(config_.definitions_file) : "";
  if (!config_.tls.certificate_file.empty()) tls_ = must(TlsContext::load(config_.tls));
  directory_ = std::make_unique<DataDirectory>(config_.data_directory);

  open_node();
  open_ports();
  if (imports) import_when_ready(std::move(definitions));
  node_->start();
  for (const auto& thread : threads_) thread->start();
}

RunningNode::~RunningNode() {
  for (const auto& thread : threads_) thread->stop();
}

void RunningNode::reload_certificates() {
  if (!tls_) return log::info("nothing to reload: no port speaks TLS");
  const auto reloaded = tls_->reload();
  if (!reloaded) return log::error("keeping the old certificates: {}", reloaded.error().message);
  log::info("reloaded the certificates");
}

void RunningNode::stop() {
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

Network& RunningNode::add_network(bool tls, int spare_descriptors) {
  const TcpNetwork::Options options{.tls = tls ? tls_ : nullptr, .spare_descriptors = spare_descriptors};
  return *networks_.emplace_back(std::make_unique<TcpNetwork>(options));
}

void RunningNode::open_node() {
  files_ = cluster::make_posix_file_system();
  raft_store_ = must(cluster::open_sqlite_store(config_.data_directory / cluster::raft_store_file));
  config_.node.messages_directory = config_.data_directory / "messages";
  config_.node.seed = fresh_seed();
  config_.node.amqp.version = WARREN_VERSION;

  std::vector<Executor*> loops(config_.threads > 0 ? config_.threads : usable_cores());
  for (std::size_t i = 0; i < loops.size(); ++i) loops[i] = &add_thread(fmt::format("loop-{}", i));
  hashing_ = &add_thread("hashing");
  node_ = must(server::Node::open(config_.node, {.loops = loops,
                                                 .control = add_thread("control"),
                                                 .consensus = add_thread("consensus"),
                                                 .journal = add_thread("journal"),
                                                 .background = add_thread("background"),
                                                 .management = add_thread("management"),
                                                 .hashing = *hashing_,
                                                 .peer_network = add_network(config_.cluster_tls, 0),
                                                 .files = *files_,
                                                 .raft_store = *raft_store_,
                                                 .random_bytes = crypto::random_bytes,
                                                 .on_fatal = [](const Error& error) { exit_at_once(error.message); }}));
}

void RunningNode::open_ports() {
  const cluster::ClusterConfig& cluster = config_.node.cluster;
  management_server_ = std::make_unique<web::ManagementServer>(
      *node_, node_->management(), cluster.secret.empty() ? crypto::random_bytes(32) : cluster.secret);

  std::string ports = cluster.alone() ? "" : ", cluster " + cluster.listen.text();
  const auto open = [&](auto& server, std::string_view key, const std::optional<Address>& address, int spare) {
    if (!address) return;
    const Result<> listening = server.listen(add_network(key.ends_with('s'), spare), *address);
    if (!listening) throw Failure(fmt::format("{} (the {} port)", listening.error().message, key));
    ports += fmt::format(", {} {}", key, address->text());
  };
  open(*node_, "amqp", config_.amqp, descriptors_kept_from_amqp);
  open(*node_, "amqps", config_.amqps, descriptors_kept_from_amqp);
  open(*management_server_, "http", config_.http, descriptors_kept_from_http);
  open(*management_server_, "https", config_.https, descriptors_kept_from_http);
  log::info("Warren {} starts with its data in {}{}", WARREN_VERSION, config_.data_directory.string(), ports);
}

void RunningNode::import_when_ready(std::string definitions) {
  const server::ImportOptions options{.author = "start-up", .hash_password = [this](std::string_view password) {
                                        return server::hash_password(password, config_.node.hashing,
                                                                     crypto::random_bytes);
                                      }};
  const auto report = [file = config_.definitions_file](const Result<server::Warnings>& warnings) {
    if (!warnings) exit_at_once(fmt::format("{}: {}", file, warnings.error().message));
    for (const std::string& warning : *warnings) log::warning("{}: {}", file, warning);
    log::info("imported the definitions in {}", file);
  };
  const Task import = [this, definitions = std::move(definitions), options, report] {
    server::import_definitions(node_->metadata(), definitions, options, node_->management(), report);
  };
  node_->when_ready([this, import] { hashing_->post(import); });
}

}  // namespace warren::cli
