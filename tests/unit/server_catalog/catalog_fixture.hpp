// A catalog of three members whose commands commit at once, into tables that a test can restore from.
#pragma once

#include <doctest/doctest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/catalog/apply/sharding.hpp"
#include "server/catalog/metadata.hpp"
#include "server/catalog/route.hpp"
#include "server/message/properties.hpp"
#include "tests/support/virtual_time.hpp"

namespace warren::test {

inline server::FieldTable table(const char* json) { return *server::table_from_json(nlohmann::json::parse(json)); }

class CatalogFixture : private cluster::Consensus, private cluster::RowWriter {
 public:
  using Names = std::set<std::string>;
  using StoredRows = std::map<std::pair<std::size_t, cluster::Row>, cluster::Row>;

  explicit CatalogFixture(FeatureLevel initial_level = highest_level,
                          std::uint32_t step_size = server::Metadata::usual_step_size)
      : metadata(1, step_size) {
    metadata.attach(*this);
    metadata.subscribe([this](const server::Changes& latest) { changes = latest; });
    if (initial_level > level) raise_level(initial_level);
    for (int i = 0; i < 3; ++i) add_member();
    must(server::Seed{"guest", {"", "none"}, true, true});
  }

  Result<server::Outcome> run(server::Command command, server::Precondition precondition = {}) {
    std::optional<Result<server::Outcome>> answer;
    metadata.submit_if(std::move(precondition), std::move(command), note, executor,
                       [&answer](Result<server::Outcome> result) { answer = std::move(result); });
    time.run_until([&answer] { return answer.has_value(); });
    return answer.value_or(Error{ErrorCode::Unavailable, "unanswered"});
  }
  server::Outcome must(server::Command command) {
    const auto result = run(std::move(command));
    REQUIRE_MESSAGE(static_cast<bool>(result), (result ? "" : result.error().message));
    return *result;
  }
  // Applies the one command, and none of the steps that it may leave. Gives the number of rows that it wrote.
  std::size_t writes_of_step(server::Command command) {
    const std::size_t before = writes;
    metadata.submit_step(std::move(command), executor, [](const Result<server::Outcome>& outcome) { CHECK(outcome); });
    time.run_for(1ms);
    return writes - before;
  }
  std::string refusal(server::Command command) {
    const auto result = run(std::move(command));
    return result ? "accepted" : result.error().message;
  }

  QueueId declare(const std::string& name, const char* arguments = "{}") {
    return must(server::DeclareQueue{.vhost = "/", .name = name, .durable = true, .arguments = table(arguments)}).queue;
  }
  void bind(const std::string& source, const std::string& queue, const std::string& key = "") {
    must(server::Bind{"/", {source, server::Resource::Queue, queue, key}});
  }
  static server::PutPolicy policy(const std::string& name, const std::string& pattern, const char* definition,
                                  std::int64_t priority = 0) {
    return {.vhost = "/",
            .name = name,
            .pattern = pattern,
            .priority = priority,
            .definition = table(definition),
            .author = "ada"};
  }
  server::QueuePtr queue(const std::string& name) const { return metadata.read()->queue("/", name); }
  bool has_exchange(const std::string& name) const { return metadata.read()->exchange("/", name) != nullptr; }

  Names reach(const std::string& exchange, std::string_view key, const char* headers = "{}") const {
    const std::string properties = server::Properties().encode_with(table(headers));
    server::Routable message({&key, 1}, properties);
    std::vector<QueueId> ids;
    const auto catalog = metadata.read();
    route(*catalog, "/", exchange, message, ids);
    Names names;
    for (const QueueId id : ids) CHECK(names.insert(catalog->queue(id)->name).second);
    return names;
  }

  void add_member() {
    const std::uint64_t number = members.size() + 1;
    members.push_back({NodeId(number), "n" + std::to_string(number), {}, BootId(number), ReplicaId(number), true});
    apply_members();
  }
  void restart(cluster::Member& member) {
    member.boot = BootId(member.boot.value() + 100);
    apply_members();
  }
  void apply_members() {
    metadata.apply_members(members, executor.wall_time(), *this);
    metadata.applied();
    if (level >= level_2 && server::lacks_shards(*metadata.read()))
      must(server::MakeShards{});  // As the supervisor does.
  }

  void raise_level(FeatureLevel next) {
    level = next;
    metadata.apply_level(level, executor.wall_time(), *this);
    metadata.applied();
  }

  // As a node does when it starts.
  void reload() {
    cluster::Tables tables(schema_.size());
    for (const auto& [key, row] : rows) tables[key.first].push_back(row);
    metadata.restore(cluster::reader_of(std::move(tables)), members, level);
    metadata.applied();
  }

  cluster::ClusterViewPtr view() const override {
    auto view = std::make_shared<cluster::ClusterView>();
    view->self = members.front().id;
    view->level = level;
    for (const cluster::Member& member : members) view->members.push_back({member, true, true});
    return view;
  }

  VirtualTime time;
  VirtualExecutor executor{time};
  server::Metadata metadata;
  std::vector<cluster::Member> members;
  FeatureLevel level = level_1;
  server::AuditNote note;  // Goes with every command.
  server::Changes changes;
  StoredRows rows;
  std::size_t writes = 0;
  cluster::AnswerWhen answered = cluster::AnswerWhen::AppliedHere;

 private:
  void submit(std::string command, cluster::AnswerWhen when, Completion<std::string> done) override {
    answered = when;
    if (level >= level_2 && *metadata.dependence(command) != cluster::Dependence::None)
      command = metadata.decide(command);
    std::string result = *metadata.apply(command, executor.wall_time(), *this);
    metadata.applied();
    done(std::move(result));
  }
  bool serving(TimePoint /*now*/) const override { return true; }
  void set_draining(NodeId /*node*/, bool /*draining*/, Completion<> done) override { done({}); }
  void remove_member(NodeId /*node*/, cluster::OnLoss /*on_loss*/, Completion<> done) override { done({}); }
  void report_store_trouble(bool /*troubled*/) override {}
  void report_generation(std::uint64_t /*generation*/) override {}
  void prepare_to_stop(Completion<> done) override { done({}); }

  void put(std::size_t index, cluster::Row row) override {
    WARREN_CHECK(schema_[index].fits(row, level), "a row has its table's columns");
    cluster::Row key = row;
    key.resize(schema_[index].key_columns);
    rows[{index, std::move(key)}] = std::move(row);
    ++writes;
  }
  void erase(std::size_t index, cluster::Row key) override {
    rows.erase({index, std::move(key)});
    ++writes;
  }

  std::vector<cluster::TableSchema> schema_ = metadata.schema();
};

}  // namespace warren::test
