#include "tests/unit/cluster_consensus/test_cluster.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace warren::test {
namespace {

constexpr std::uint16_t cluster_port = 25672;

}  // namespace

void CommandList::restore(const cluster::TableReader& read_table, const std::vector<cluster::Member>& roster,
                          FeatureLevel /*level*/) {
  commands.clear();
  read_table(0, [this](const cluster::Row& row) { commands.push_back(std::get<std::string>(row.at(1))); });
  members = roster;
  ++restores;
}

Result<std::string> CommandList::apply(std::string_view command, WallTime /*time*/, cluster::RowWriter& rows) {
  commands.emplace_back(command);
  rows.put(0, {std::ssize(commands), commands.back()});
  unannounced = true;
  return std::to_string(commands.size());
}

Result<cluster::Dependence> CommandList::dependence(std::string_view command) const {
  if (command == "unknown") return Error{ErrorCode::Invalid, "it is of a kind that this release does not know"};
  return command.starts_with("count") ? cluster::Dependence::Everything : cluster::Dependence::None;
}

std::string CommandList::decide(std::string_view command) const {
  return std::string(command) + " " + std::to_string(commands.size());
}

void CommandList::apply_members(const std::vector<cluster::Member>& roster, WallTime /*time*/,
                                cluster::RowWriter& /*rows*/) {
  members = roster;
  unannounced = true;
}

TestCluster::TestCluster(int founders, std::uint64_t seed, VirtualNetwork::Options options)
    : network(time, seed, options), random_(seed) {
  for (int i = 1; i <= founders; ++i) {
    const std::string name = "n" + std::to_string(i);
    founders_.push_back({name, {name, cluster_port}});
  }
}

TestHost& TestCluster::host(const std::string& name) {
  const auto [found, is_new] = hosts_.try_emplace(name);
  cluster::ClusterConfig& config = found->second.config;
  if (is_new) {
    config = {.name = name,
              .listen = {"0.0.0.0", cluster_port},
              .secret = "burrow",
              .log_entries_kept = 16,
              .snapshot_piece_bytes = 512};
    if (std::ranges::count(founders_, name, &cluster::Founder::name) > 0) {
      config.founders = founders_;
    } else {
      config.join = {{"n1", cluster_port}};
    }
  }
  return found->second;
}

Result<> TestCluster::try_start(const std::string& name) {
  TestHost& own = host(name);
  own.config.seed = random_.next();
  own.config.boot = random_.id<BootId>();
  own.config.store = random_.id<ReplicaId>();
  auto started = std::make_unique<TestProcess>(time);
  TestProcess& process = *started;
  process.handlers.resize(own.loops);
  std::vector<Executor*> loops;
  std::vector<cluster::DataConnectionHandler*> handlers;
  for (FrameList& handler : process.handlers) {
    loops.push_back(process.loops.emplace_back(std::make_unique<VirtualExecutor>(time)).get());
    handlers.push_back(&handler);
  }
  const auto on_view = [&process](cluster::ClusterViewPtr view) {
    if (process.machine.unannounced) FAIL_CHECK("a view came before StateMachine::applied");
    if (!process.views.empty() && *process.views.back() == *view) FAIL_CHECK("a view came twice");
    if (view->service == cluster::Service::Serving && view->find(view->self)->boot != view->boot) {
      FAIL_CHECK("a node serves before it has caught up with its own restart");
    }
    process.views.push_back(std::move(view));
  };
  auto opened = cluster::Cluster::open(
      own.config, {network.host(name), process.control, process.consensus, process.snapshots, loops, own.store,
                   process.machine, on_view, [&process](Error error) { process.fatal = std::move(error); }});
  WARREN_TRY(opened);
  process.cluster = std::move(*opened);
  process.cluster->start(handlers);
  own.process = std::move(started);
  return {};
}

void TestCluster::start(const std::string& name) {
  const Result<> started = try_start(name);
  if (!started) FAIL(started.error().message);
}

void TestCluster::found() {
  for (const cluster::Founder& founder : founders_) {
    start(founder.name);
    time.run_for(Milliseconds(random_.below(100)));
  }
  await_serving(running());
}

void TestCluster::freeze(const std::string& name) {
  process(name).control.freeze();
  process(name).consensus.freeze();
  for (const auto& loop : process(name).loops) loop->freeze();
}

void TestCluster::thaw(const std::string& name) {
  process(name).consensus.thaw();
  process(name).control.thaw();
  for (const auto& loop : process(name).loops) loop->thaw();
}

Names TestCluster::running() const {
  Names names;
  for (const auto& [name, host] : hosts_) {
    if (host.process) names.push_back(name);
  }
  return names;
}

Names TestCluster::others(const std::string& name) const {
  Names names = running();
  std::erase(names, name);
  return names;
}

std::string TestCluster::leader() {
  std::string found;
  await([&] {
    for (const std::string& name : running()) {
      if (view(name)->leader == id(name) && consensus(name).serving(time.now())) found = name;
    }
    return !found.empty();
  });
  return found;
}

bool TestCluster::seen_available(const std::string& by, const std::string& name) {
  const cluster::ClusterViewPtr seen = view(by);
  return seen->find(name) && seen->find(name)->available;
}

bool TestCluster::serve(const Names& names) {
  return std::ranges::all_of(names, [&](const std::string& name) {
    if (!serving(name)) return false;
    const cluster::ClusterViewPtr seen = view(name);
    Names available;
    for (const cluster::MemberView& member : seen->members) {
      if (member.available) available.push_back(member.name);
    }
    return available == names;
  });
}

bool TestCluster::always_served_since_ready(const std::string& name) {
  const auto& views = process(name).views;
  return serving(name) && std::ranges::none_of(views, [](const cluster::ClusterViewPtr& view) {
           return view->service == cluster::Service::Paused || view->service == cluster::Service::Out;
         });
}

Duration TestCluster::await(const std::function<bool()>& condition, Duration limit) {
  const TimePoint began = time.now();
  if (!time.run_until(condition, limit)) {
    for (const std::string& name : running()) MESSAGE(name, ": ", view(name)->trouble);
    FAIL("what was awaited did not happen");
  }
  return time.now() - began;
}

Answer<std::string> TestCluster::submit(const std::string& name, const std::string& command, cluster::AnswerWhen when) {
  auto answer = std::make_shared<std::optional<Result<std::string>>>();
  consensus(name).submit(command, when, [this, answer, command, when](Result<std::string> result) {
    if (*answer) FAIL_CHECK("a command was answered twice");
    if (result && when == cluster::AnswerWhen::AppliedEverywhere) check_applied_by_all_serving(command);
    *answer = std::move(result);
  });
  return answer;
}

void TestCluster::check_applied_by_all_serving(const std::string& command) {
  for (const std::string& name : running()) {
    const Names& applied = commands(name);
    if (consensus(name).serving(time.now()) && std::find(applied.rbegin(), applied.rend(), command) == applied.rend()) {
      FAIL_CHECK(name, " serves without the answered command ", command);
    }
  }
}

Duration TestCluster::commit(const std::string& name, const std::string& command, cluster::AnswerWhen when) {
  const Answer<std::string> answer = submit(name, command, when);
  const Duration took = await([&] { return answer->has_value(); });
  if (*answer && !**answer) FAIL((*answer)->error().message);
  return took;
}

Result<> TestCluster::call(const std::function<void(Completion<>)>& request) {
  std::optional<Result<>> answer;
  request([&](Result<> result) { answer = std::move(result); });
  await([&] { return answer.has_value(); });
  return answer.value_or(Error{});
}

}  // namespace warren::test
