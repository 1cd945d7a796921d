#include "server/catalog/events.hpp"

#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

using test::CatalogFixture;

cluster::PlacementChange promotion(const Queue& queue, NodeId node) {
  cluster::PlacementChange change{queue.id, queue.placement, cluster::PlacementCause::Promoted, node, "n1 died"};
  change.next.version = queue.placement.version.next();
  change.next.epoch = queue.placement.epoch.next();
  change.next.master = node;
  return change;
}

TEST_CASE_FIXTURE(CatalogFixture, "each placement change is a compare-and-set of its own") {
  declare("a");
  declare("b");
  const auto first = promotion(*queue("a"), members[1].id);
  const auto rival = promotion(*queue("a"), members[2].id);
  const std::uint64_t version = metadata.version();
  CHECK(must(ChangePlacements{{first, rival, promotion(*queue("b"), members[1].id)}}).accepted ==
        std::vector<std::uint8_t>{1, 0, 1});
  CHECK(answered == cluster::AnswerWhen::AppliedHere);
  CHECK(metadata.version() == version);
  CHECK(metadata.read()->loads.masters(members[1].id) == 2);
  CHECK(metadata.read()->history.newest_first()[1]->text == "n2 became the master of queue 'a' in vhost '/': n1 died");
  CHECK(run(DeleteQueue{.queue = first.queue, .if_epoch = Epoch(1)}).error().code == ErrorCode::Conflict);

  auto forced = promotion(*queue("a"), members[2].id);
  forced.cause = cluster::PlacementCause::PromotedWithLoss;
  must(ChangePlacements{{forced}});
  CHECK(answered == cluster::AnswerWhen::AppliedEverywhere);
}

TEST_CASE_FIXTURE(CatalogFixture, "a mass failover writes one row a queue and only a few events") {
  constexpr std::size_t count = 2000;
  ChangePlacements failover;
  for (std::size_t i = 0; i < count; ++i) {
    declare(std::to_string(i));
    failover.changes.push_back(promotion(*queue(std::to_string(i)), members[1].id));
  }
  writes = 0;
  must(failover);
  CHECK(writes < count + 30);

  reload();
  const auto catalog = metadata.read();
  const auto& promotions = catalog->history.by_kind[static_cast<std::size_t>(EventKind::Promotion)];
  CHECK(promotions.size() == 10);
  CHECK(promotions.back().count == count - 9);
  CHECK(promotions.back().other_queues.size() == count - 10);
  CHECK(promotions.back().told_of("/", "77").text == "n2 became the master of queue '77' in vhost '/': n1 died");
}

TEST_CASE_FIXTURE(CatalogFixture, "a flood of one kind of event leaves the others in the history") {
  must(policy("ha", "^q", R"({"ha-mode": "all"})"));
  for (std::size_t i = 0; i < History::events_per_kind + 50; ++i) must(RecordEvent{EventKind::Alarm, "raised"});
  reload();
  const auto catalog = metadata.read();
  const auto events = catalog->history.newest_first();
  CHECK(events.size() == History::events_per_kind + 1 + members.size());
  CHECK(
      events[History::events_per_kind]->text ==
      R"(policy 'ha' in vhost '/' was set by ada: queues and exchanges matching '^q' get {"ha-mode":"all"} at priority 0)");
}

TEST_CASE_FIXTURE(CatalogFixture, "a move outlives a restart, and only the present master may report on it") {
  declare("from");
  declare("to");
  const StartMove start{{.vhost = "/", .queue_name = "from", .target_name = "to"}};
  const JobId id = must(start).job;
  CHECK(run(start).error().code == ErrorCode::Conflict);
  must(UpdateMove{id, Epoch(1), {.moved = 5}});
  must(ChangePlacements{{promotion(*queue("from"), members[1].id)}});
  reload();
  CHECK(queue("from")->move->progress.moved == 5);
  CHECK(run(UpdateMove{id, Epoch(1), {.moved = 6}}).error().code == ErrorCode::Conflict);

  must(CancelMove{id, "ada"});
  const JobId second = must(start).job;
  must(UpdateMove{id, Epoch(2), {.moved = 7}, MoveJob::State::Done});
  CHECK(metadata.read()->job(id)->state == MoveJob::State::Cancelled);
  CHECK(metadata.read()->job(id)->progress.moved == 7);
  CHECK(queue("from")->move->id == second);

  must(DeleteQueue{queue("from")->id});
  CHECK(metadata.read()->job(second)->reason == "the queue was deleted");
}

}  // namespace
}  // namespace warren::server
