#include <doctest/doctest.h>
#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "cluster/consensus/store/raft_store.hpp"
#include "cluster/consensus/store/raft_tables.hpp"

namespace warren::cluster {
namespace {

using Kind = RowChange::Kind;

struct StoreFile {
  StoreFile() { std::filesystem::create_directories(folder); }
  ~StoreFile() { std::filesystem::remove_all(folder); }

  std::unique_ptr<RaftStore> open() const {
    auto store = *open_sqlite_store(file);
    REQUIRE(store->prepare({{"bindings", {"source", "order", "arguments"}, 2}}));
    return store;
  }
  std::string refusal() const { return open_sqlite_store(file).error().message; }

  void execute(const char* sql) const {
    sqlite3* database = nullptr;
    sqlite3_open(file.c_str(), &database);
    CHECK(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
    sqlite3_close(database);
  }

  std::filesystem::path folder = std::filesystem::temp_directory_path() / ("warren-raft-" + std::to_string(::getpid()));
  std::filesystem::path file = folder / raft_store_file;
};

}  // namespace

TEST_CASE_FIXTURE(StoreFile, "SQLite gives each value back as it was, after a reopening") {
  const Row digits{"007", 1, ""};
  const Row quoted{"it's \"é\"", -2, std::string("\0\xff", 2)};
  const Row binary{std::string("a\0b", 3), std::numeric_limits<std::int64_t>::max(), "1e3"};
  {
    const auto store = open();
    CHECK(store->write({{Kind::Put, 0, {"early", 0, 0}}, {Kind::EraseAll, 0, {}}, {Kind::Put, 0, {"007", 1, "old"}}},
                       RaftStore::Sync::Later));
    CHECK(store->write({{Kind::Put, 0, digits},
                        {Kind::Put, 0, quoted},
                        {Kind::Put, 0, binary},
                        {Kind::Put, 0, {"\xff", 1, 0}},
                        {Kind::Erase, 0, {"\xff", 1}}},
                       RaftStore::Sync::Now));
  }
  CHECK(*open()->read(0) == std::vector{digits, quoted, binary});
}

TEST_CASE_FIXTURE(StoreFile, "frozen rows stay as they were while the store goes on") {
  const Row before{"before", 1, ""};
  const Row after{"after", 2, ""};
  const auto store = open();
  CHECK(store->write({{Kind::Put, 0, before}}, RaftStore::Sync::Later));
  const auto frozen = *store->freeze();
  CHECK(store->write({{Kind::EraseAll, 0, {}}, {Kind::Put, 0, after}}, RaftStore::Sync::Now));
  CHECK(*frozen->read(0) == std::vector<Row>{before});
  CHECK(*store->read(0) == std::vector<Row>{after});
}

TEST_CASE_FIXTURE(StoreFile, "a file that this release cannot use is refused with the cause") {
  SUBCASE("a newer format") {
    open();
    execute("PRAGMA user_version = 3");
    CHECK(refusal().find("has format 3, and this Warren reads only format 2") != std::string::npos);
  }
  SUBCASE("another program's database") {
    execute("CREATE TABLE recipes (name)");
    CHECK(refusal().find("is not a Warren database") != std::string::npos);
  }
  SUBCASE("no database at all") {
    std::ofstream(file) << std::string(5000, 'x');
    CHECK(refusal().starts_with("cluster.db is damaged (file is not a database)"));
  }
}

TEST_CASE_FIXTURE(StoreFile, "the file's format follows the level in its log, also when a rise is cut off again") {
  const auto store = *open_sqlite_store(file);
  RaftTables tables(*store, {});
  REQUIRE(tables.load());
  const auto format_after = [&](const LogEntry::Content& entry) {
    tables.save_log({.log = {{Term(1), entry}}}, 1);
    REQUIRE(tables.sync_log());
    execute("PRAGMA wal_checkpoint");
    return std::ifstream(file).seekg(63).get();  // The last byte of user_version.
  };
  CHECK(format_after(Configuration{.raised_to = level_2}) == 2);
  CHECK(format_after(Barrier{}) == 1);
}

TEST_CASE_FIXTURE(StoreFile, "a log with an entry missing is reported as damage") {
  const auto store = *open_sqlite_store(file);
  RaftTables raft_tables(*store, {});
  REQUIRE(raft_tables.load());
  raft_tables.save_log({.log = std::deque<LogEntry>(3, {Term(1), Barrier{}})}, 1);
  REQUIRE(raft_tables.commit(RaftStore::Sync::Now));
  CHECK(raft_tables.load()->raft.last_index() == 3);

  execute("DELETE FROM raft_log WHERE position = 2");
  CHECK(raft_tables.load().error().message.find("log entry 2 cannot be read") != std::string::npos);
}

TEST_CASE_FIXTURE(StoreFile, "a value that has changed in the file is noticed") {
  CHECK(open()->write({{Kind::Put, 0, {"orders", 1, ""}}}, RaftStore::Sync::Now));
  execute("UPDATE bindings SET source = 'orderS'");
  CHECK(
      open()->read(0).error().message.starts_with("cluster.db is damaged (a row of \"bindings\" fails its checksum)"));
}

TEST_CASE_FIXTURE(StoreFile, "rows without a checksum are read as they are") {
  open();
  execute("ALTER TABLE bindings DROP COLUMN row_checksum; INSERT INTO bindings VALUES ('orders', 1, '')");
  CHECK(*open()->read(0) == std::vector<Row>{{"orders", 1, ""}});
}

}  // namespace warren::cluster
