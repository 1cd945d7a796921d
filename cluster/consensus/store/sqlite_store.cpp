// The Raft store in SQLite: one ordinary table for each, which the sqlite3 shell can read.
#include <fmt/format.h>
#include <sqlite3.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <thread>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "cluster/consensus/store/raft_store.hpp"
#include "cluster/consensus/store/sqlite_room.hpp"

namespace warren::cluster {
namespace {

constexpr std::int64_t store_application_id = 0x5741524e;  // "WARN"
constexpr int busy_limit_milliseconds = 5000;
constexpr auto full_disk_retry_delay = std::chrono::milliseconds(100);

struct SqliteRelease {
  void operator()(sqlite3* database) const { sqlite3_close(database); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using Statement = std::unique_ptr<sqlite3_stmt, SqliteRelease>;

int bind_cell(sqlite3_stmt* statement, int position, const Cell& cell) {
  const auto* bytes = std::get_if<std::string>(&cell);
  if (!bytes) return sqlite3_bind_int64(statement, position, std::get<std::int64_t>(cell));
  if (bytes->find('\0') == std::string::npos && text::is_utf8(*bytes)) {
    return sqlite3_bind_text64(statement, position, bytes->data(), bytes->size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  return sqlite3_bind_blob64(statement, position, bytes->data(), bytes->size(), SQLITE_STATIC);
}

Cell read_cell(sqlite3_stmt* statement, int column) {
  if (sqlite3_column_type(statement, column) == SQLITE_INTEGER) {
    return std::int64_t{sqlite3_column_int64(statement, column)};
  }
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return bytes ? std::string(bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement, column))) : std::string();
}

// SQLite does not notice a changed value, so each row ends with this. Where it is null, the row goes unchecked.
constexpr std::string_view checksum_column = "row_checksum";

std::int64_t row_checksum(const Row& row) {
  const std::string encoded = wire::encode(row);
  return static_cast<std::int64_t>(XXH3_64bits(encoded.data(), encoded.size()));
}

// The first `count` columns, each put into `pattern`.
std::string list_columns(const TableSchema& table, std::size_t count, std::string_view pattern,
                         std::string_view separator = ", ") {
  std::string list;
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) list += separator;
    list += fmt::format(fmt::runtime(pattern), table.columns.at(i).name);
  }
  return list;
}

class SqliteStore final : public RaftStore {
 public:
  explicit SqliteStore(std::filesystem::path file) : file_(std::move(file)) {}

  Result<> open() {
    WARREN_TRY(connect(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
    // Closing must not fold a leftover write-ahead log into the file, so that a directory that is refused stays exactly
    // as it was, even after a crash. prepare() lifts this.
    std::error_code ignored;
    leave_log_on_close(std::filesystem::exists(write_ahead_log(), ignored));
    WARREN_TRY(check_format());
    WARREN_TRY(check_structure());
    WARREN_TRY(execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
    WARREN_TRY(compile("BEGIN IMMEDIATE", begin_));
    return compile("COMMIT", commit_);
  }

  Result<std::vector<Row>> peek(const TableSchema& table) override {
    auto found = query(fmt::format("SELECT 1 FROM sqlite_schema WHERE name = '{}'", table.name));
    if (!found || found->empty()) return found;
    return query(fmt::format("SELECT {} FROM \"{}\"", list_columns(table, table.columns.size(), "\"{}\""), table.name));
  }

  // The columns have no type, so that SQLite keeps each value as it was given.
  Result<> prepare(const std::vector<TableSchema>& schema) override {
    WARREN_TRY(execute(fmt::format("BEGIN IMMEDIATE; PRAGMA application_id = {}; PRAGMA user_version = {}",
                                   store_application_id, stored_level_.value())));
    schema_ = schema;
    tables_.clear();
    for (const TableSchema& table : schema) {
      const std::size_t width = table.columns.size();
      const std::string columns = list_columns(table, width, "\"{}\"");
      const std::string key = list_columns(table, table.key_columns, "\"{}\"");
      const std::string matches = list_columns(table, table.key_columns, "\"{}\" = ?", " AND ");
      const std::string name = fmt::format("\"{}\"", table.name);
      WARREN_TRY(execute(
          fmt::format("CREATE TABLE IF NOT EXISTS {} ({}, PRIMARY KEY ({})) WITHOUT ROWID", name, columns, key)));
      WARREN_TRY(add_missing_columns(table));
      WARREN_TRY(add_table(table));
      Table& own = tables_.back();
      WARREN_TRY(compile(fmt::format("REPLACE INTO {} ({}, {}) VALUES ({}, ?)", name, columns, checksum_column,
                                     list_columns(table, width, "?")),
                         own.put));
      WARREN_TRY(compile(fmt::format("DELETE FROM {} WHERE {}", name, matches), own.erase));
      WARREN_TRY(compile(fmt::format("DELETE FROM {}", name), own.erase_all));
    }
    WARREN_TRY(run(commit_, {}));
    leave_log_on_close(false);
    claim_room(write_ahead_log());
    return {};
  }

  void require_level(FeatureLevel level) override { required_level_ = level; }

  void when_full(WhenFull conduct) override { when_full_ = conduct; }

  Result<> scan(std::size_t table, const std::function<void(Row)>& take) override {
    bool sound = true;
    WARREN_TRY(each_row(tables_.at(table).select, 1 + tables_[table].least_width, [&](Row row) {
      const Cell stored = std::move(row.front());
      row.erase(row.begin());
      sound = sound && (stored == Cell(std::string()) || stored == Cell(row_checksum(row)));
      if (sound) take(std::move(row));
    }));
    if (!sound) return damaged_store(fmt::format("a row of {} fails its checksum", tables_[table].name));
    return {};
  }

  // A second connection. In write-ahead mode its transaction sees the file as it was at its first read, and does not
  // hold up the writer.
  Result<std::unique_ptr<RowSource>> freeze() override {
    auto frozen = std::make_unique<SqliteStore>(file_);
    WARREN_TRY(frozen->connect(SQLITE_OPEN_READONLY));
    WARREN_TRY(frozen->execute("BEGIN; SELECT count(*) FROM sqlite_schema"));
    for (const TableSchema& table : schema_) WARREN_TRY(frozen->add_table(table));
    return std::unique_ptr<RowSource>(std::move(frozen));
  }

  Result<> write(const std::vector<RowChange>& changes, Sync sync) override {
    if (sync != std::exchange(sync_, sync)) {
      WARREN_TRY(execute(sync == Sync::Now ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"));
    }
    for (std::uint64_t attempt = 0;; ++attempt) {
      Result<> result = transact(changes);
      if (result) {
        stored_level_ = required_level_;
        if (attempt > 1) log::info("{} can be written again", file_.string());
        return result;
      }
      const bool full = lacks_room();
      sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      if (!full || (attempt > 0 && when_full_ == WhenFull::Fail)) return result;
      if (attempt == 1) log::error("{}; this node waits until there is room", result.error().message);
      if (attempt > 0) std::this_thread::sleep_for(full_disk_retry_delay);
      sqlite3_wal_checkpoint(database_.get(), nullptr);  // Lets the log start again from its beginning.
    }
  }

 private:
  struct Table {
    std::string name;
    std::size_t least_width = 0;
    Statement select;
    Statement put;
    Statement erase;
    Statement erase_all;
  };

  Result<> connect(int flags) {
    sqlite3* database = nullptr;
    const int status = sqlite3_open_v2(file_.c_str(), &database, flags | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(database);
    if (status != SQLITE_OK) return failure("open");
    sqlite3_busy_timeout(database, busy_limit_milliseconds);
    return {};
  }

  // The table is then ready to be read.
  Result<> add_table(const TableSchema& table) {
    Table& own = tables_.emplace_back(
        Table{.name = fmt::format("\"{}\"", table.name), .least_width = table.width_at(table.since())});
    return compile(fmt::format("SELECT {}, {} FROM {} ORDER BY {}", checksum_column,
                               list_columns(table, table.columns.size(), "\"{}\""), own.name,
                               list_columns(table, table.key_columns, "\"{}\"")),
                   own.select);
  }

  std::string write_ahead_log() const { return file_.string() + "-wal"; }

  void leave_log_on_close(bool leave) {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, leave ? 1 : 0, nullptr);
  }

  // Whether the last error was a full disk. Never true of a failed sync, which must not be retried.
  bool lacks_room() const {
    const int code = sqlite3_extended_errcode(database_.get());
    const int cause = sqlite3_system_errno(database_.get());
    const bool growing = code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_SHMSIZE;
    return code == SQLITE_FULL || (growing && (cause == ENOSPC || cause == EDQUOT));
  }

  Result<> transact(const std::vector<RowChange>& changes) {
    WARREN_TRY(run(begin_, {}));
    if (required_level_ != stored_level_)
      WARREN_TRY(execute(fmt::format("PRAGMA user_version = {}", required_level_.value())));
    for (const RowChange& change : changes) {
      const Table& table = tables_.at(change.table);
      if (change.kind == RowChange::Kind::Put) {
        WARREN_TRY(run(table.put, change.row, row_checksum(change.row)));
      } else {
        WARREN_TRY(run(change.kind == RowChange::Kind::Erase ? table.erase : table.erase_all, change.row));
      }
    }
    return run(commit_, {});
  }

  Result<> check_format() {
    const auto rows = query(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
        "FROM pragma_application_id, pragma_user_version");
    WARREN_TRY(rows);
    const Row& found = rows->at(0);
    const bool empty = std::get<std::int64_t>(found.at(2)) == 0;
    if (!empty && std::get<std::int64_t>(found.at(0)) != store_application_id) {
      return Error{ErrorCode::Invalid,
                   fmt::format("{} is not a Warren database: use another data directory", file_.string())};
    }
    const auto version = std::get<std::int64_t>(found.at(1));
    if (version > highest_level.value()) {
      return Error{
          ErrorCode::Invalid,
          fmt::format("{} has format {}, and this Warren reads only format {}: run the newer release that wrote it",
                      file_.string(), version, highest_level.value())};
    }
    if (version > 0) stored_level_ = required_level_ = FeatureLevel(static_cast<std::uint16_t>(version));
    return {};
  }

  Result<> check_structure() {
    const auto findings = query("PRAGMA quick_check(1)");
    WARREN_TRY(findings);
    if (*findings != std::vector<Row>{{std::string("ok")}}) return damaged_store("its pages do not fit together");
    return {};
  }

  // An earlier release names the columns that it reads and writes, so empty ones beside them do not disturb it.
  Result<> add_missing_columns(const TableSchema& table) {
    const auto present = query(fmt::format("SELECT name FROM pragma_table_info('{}')", table.name));
    WARREN_TRY(present);
    std::vector<std::string> wanted{std::string(checksum_column)};
    for (const Column& column : table.columns) wanted.push_back(column.name);
    for (const std::string& column : wanted) {
      if (std::ranges::count(*present, Row{column}) > 0) continue;
      WARREN_TRY(execute(fmt::format(R"(ALTER TABLE "{}" ADD COLUMN "{}")", table.name, column)));
    }
    return {};
  }

  Result<std::vector<Row>> query(const std::string& sql) {
    Statement statement;
    WARREN_TRY(compile(sql, statement));
    std::vector<Row> rows;
    WARREN_TRY(each_row(statement, SIZE_MAX, [&rows](Row row) { rows.push_back(std::move(row)); }));
    return rows;
  }

  // Past `least_width` cells, a row ends at its first null.
  Result<> each_row(const Statement& statement, std::size_t least_width, const std::function<void(Row)>& take) {
    const int width = sqlite3_column_count(statement.get());
    while (sqlite3_step(statement.get()) == SQLITE_ROW) {
      Row row;
      row.reserve(static_cast<std::size_t>(width));
      for (int i = 0; i < width; ++i) {
        if (row.size() >= least_width && sqlite3_column_type(statement.get(), i) == SQLITE_NULL) break;
        row.push_back(read_cell(statement.get(), i));
      }
      take(std::move(row));
    }
    if (sqlite3_reset(statement.get()) != SQLITE_OK) return failure("read");
    return {};
  }

  Result<> run(const Statement& statement, const Row& values, std::optional<std::int64_t> checksum = {}) {
    const int width = sqlite3_bind_parameter_count(statement.get());
    WARREN_CHECK(std::ssize(values) + (checksum ? 1 : 0) <= width, "a row fits its table");
    sqlite3_clear_bindings(statement.get());
    int position = 0;
    for (const Cell& cell : values) {
      if (bind_cell(statement.get(), ++position, cell) != SQLITE_OK) return failure("write");
    }
    if (checksum && sqlite3_bind_int64(statement.get(), width, *checksum) != SQLITE_OK) return failure("write");
    sqlite3_step(statement.get());
    if (sqlite3_reset(statement.get()) != SQLITE_OK) return failure("write");
    return {};
  }

  Result<> compile(const std::string& sql, Statement& into) {
    sqlite3_stmt* statement = nullptr;
    const int status = sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr);
    into.reset(statement);
    if (status != SQLITE_OK) return failure("read");
    return {};
  }

  Result<> execute(const std::string& sql) {
    if (sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return failure("write");
    return {};
  }

  Error failure(std::string_view verb) const {
    const int code = sqlite3_errcode(database_.get());
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) return damaged_store(sqlite3_errmsg(database_.get()));
    return {ErrorCode::Io, fmt::format("cannot {} {}: {}", verb, file_.string(), sqlite3_errmsg(database_.get()))};
  }

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, SqliteRelease> database_;
  Statement begin_;
  Statement commit_;
  std::vector<TableSchema> schema_;
  std::vector<Table> tables_;
  FeatureLevel stored_level_ = level_1;  // The file's user_version.
  FeatureLevel required_level_ = level_1;
  Sync sync_ = Sync::Now;
  std::atomic<WhenFull> when_full_ = WhenFull::Fail;
};

}  // namespace

Error damaged_store(std::string_view what) {
  return {ErrorCode::Io, fmt::format("{} is damaged ({}): if the other nodes are well, {}, and the node will rejoin",
                                     raft_store_file, what, start_empty_advice)};
}

Result<std::unique_ptr<RaftStore>> open_sqlite_store(const std::filesystem::path& file) {
  auto store = std::make_unique<SqliteStore>(file);
  WARREN_TRY(store->open());
  return std::unique_ptr<RaftStore>(std::move(store));
}

}  // namespace warren::cluster
