#include <deque>

#include "server/catalog/precondition.hpp"
#include "tests/unit/server_catalog/catalog_fixture.hpp"

namespace warren::server {
namespace {

struct Audited : test::CatalogFixture {
  explicit Audited(FeatureLevel initial_level = highest_level) : CatalogFixture(initial_level) {
    note = {{"ada", {"10.0.0.7:5000", "AMQP", "billing"}}};
  }

  static PutUser user_with_tag(const std::string& name, const std::string& tag) {
    return {name, Password{"hash", "none"}, std::vector{tag}};
  }
  std::deque<Event> events(EventKind kind) const { return metadata.read()->history.of(kind); }
};

TEST_CASE_FIXTURE(Audited, "who deleted a queue, and what went with it, outlasts a restart") {
  note.messages = 12;
  must(DeleteQueue{declare("orders")});
  reload();
  CHECK(events(EventKind::Deletion).back().messages == 12);
  CHECK(events(EventKind::Deletion).back().log_line() ==
        "queue 'orders' in vhost '/' was deleted by ada, with 12 messages; asked by ada from 10.0.0.7:5000 over AMQP "
        "(client 'billing')");
}

TEST_CASE_FIXTURE(Audited, "a queue that went with its node is not said to have been empty") {
  const QueueId queue = declare("orders");
  must(DeleteQueues{.queues = {{queue}}, .reason = "its node is gone"});
  CHECK(!events(EventKind::Operation).back().messages);
  CHECK(events(EventKind::Operation).back().text ==
        "queue 'orders' in vhost '/' was deleted, with an unknown number of messages: its node is gone");
}

TEST_CASE_FIXTURE(Audited, "a flood of purges pushes out only purges") {
  note.messages = 1;
  must(DeleteQueue{declare("precious")});
  declare("scratch");
  for (std::size_t i = 0; i < History::events_per_kind + 20; ++i) must(RecordPurge{"/", "scratch"});
  reload();
  CHECK(events(EventKind::Deletion).size() == History::events_per_kind);
  CHECK(events(EventKind::Deletion).front().name == "precious");
}

TEST_CASE_FIXTURE(Audited, "temporary queues that go with messages are counted, not listed") {
  note = {.messages = 2};
  for (int i = 0; i < 100; ++i)
    must(DeleteQueue{must(DeclareQueue{.vhost = "/", .name = "reply", .auto_delete = true}).queue});
  CHECK(events(EventKind::Deletion).size() == 10);
  CHECK(events(EventKind::Deletion).back().count == 91);
  CHECK(events(EventKind::Deletion).back().messages == 182);
}

TEST_CASE_FIXTURE(Audited, "a staged import names who committed it, and keeps an administrator") {
  must(user_with_tag("ada", "administrator"));
  const ImportId import(7);
  must(StageImport{import, 0, {{{user_with_tag("ada", "monitoring")}}}});
  must(StageImport{import, 1, {{{user_with_tag("bob", "administrator")}}}});
  must(DecideImport{import, 2});
  must(StageImport{import.next(), 0, {{{user_with_tag("bob", "monitoring")}}}});
  must(DecideImport{import.next(), 1});
  reload();
  note = {};
  for (int part = 0; part < 3; ++part) must(ContinueImport{});

  CHECK(metadata.read()->user("ada")->tags == std::vector<std::string>{"monitoring"});
  CHECK(events(EventKind::Access).back().text == "user 'bob' was created by ada, with tags: administrator");
  CHECK(events(EventKind::Operation).back().action == "import_step_skipped");
}

TEST_CASE("level 1 stores no audit trail, but refuses what level 2 refuses") {
  for (const FeatureLevel level : {level_1, level_2}) {
    Audited catalog(level);
    catalog.must(Audited::user_with_tag("ada", "administrator"));
    catalog.must(RecordPurge{"/", "orders"});
    CHECK(catalog.events(EventKind::Access).empty() == (level == level_1));
    CHECK(catalog.refusal(DeleteUser{"ada"}).starts_with("this would leave nobody who can administer"));

    const Precondition as_read{{tag_of(*catalog.metadata.read()->user("guest"))}};
    CHECK(catalog.run(Audited::user_with_tag("guest", "management"), as_read));
    CHECK(catalog.run(DeleteUser{"guest"}, as_read).error().code == ErrorCode::Conflict);
  }
}

TEST_CASE_FIXTURE(Audited, "a user's logouts are bounded, and none is ever undone") {
  const WallTime first = executor.wall_time() + 1h;
  for (int i = 0; i < 150; ++i) must(LogOut{"guest", first + i * 2s});
  reload();
  const User user = *metadata.read()->user("guest");
  CHECK(user.logouts.size() == User::logouts_kept);
  for (int i = 0; i < 150; ++i) CHECK(user.has_logged_out(first + i * 2s));
  CHECK_FALSE(user.has_logged_out(first + 201s));
}

}  // namespace
}  // namespace warren::server
