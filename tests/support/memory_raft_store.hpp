// A Raft store that outlives the node that uses it, as a disk does.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cluster/consensus/store/raft_store.hpp"

namespace warren::test {

class MemoryRaftStore final : public cluster::RaftStore {
 public:
  Result<> prepare(const std::vector<cluster::TableSchema>& schema) override {
    schema_ = schema;
    return {};
  }

  Result<std::vector<cluster::Row>> peek(const cluster::TableSchema& table) override {
    std::vector<cluster::Row> rows;
    for (const auto& [key, row] : tables_[table.name]) rows.push_back(row);
    return rows;
  }

  Result<> scan(std::size_t table, const std::function<void(cluster::Row)>& take) override {
    for (const auto& [key, row] : tables_[schema_.at(table).name]) take(row);
    return {};
  }

  Result<std::unique_ptr<RowSource>> freeze() override {
    return std::unique_ptr<RowSource>(std::make_unique<MemoryRaftStore>(*this));
  }

  Result<> write(const std::vector<cluster::RowChange>& changes, Sync sync) override {
    if (failing_) return Error{ErrorCode::Io, "cannot write the Raft store: the disk has failed"};
    for (const cluster::RowChange& change : changes) apply(change);
    if (sync == Sync::Now) {
      undo_.clear();
      ++syncs_;
    }
    return {};
  }

  // Loses what was not synced. A mere crash of the process needs no call.
  void cut_power() {
    for (; !undo_.empty(); undo_.pop_back()) {
      auto& [table, key, row] = undo_.back();
      tables_[table].erase(key);
      if (!row.empty()) tables_[table].emplace(std::move(key), std::move(row));
    }
  }

  void lose_first_row(const std::string& table) { tables_.at(table).erase(tables_.at(table).begin()); }
  void wipe() { *this = {}; }
  void fail_writes(bool failing) { failing_ = failing; }
  std::size_t syncs() const { return syncs_; }
  std::size_t rows_in(const std::string& table) { return tables_[table].size(); }

 private:
  struct Undo {
    std::string table;
    cluster::Row key;
    cluster::Row row;  // Empty if there was none.
  };

  void apply(const cluster::RowChange& change) {
    const cluster::TableSchema& schema = schema_.at(change.table);
    auto& rows = tables_[schema.name];
    if (change.kind == cluster::RowChange::Kind::EraseAll) {
      for (auto& [key, row] : std::exchange(rows, {})) undo_.push_back({schema.name, key, std::move(row)});
      return;
    }
    const bool put = change.kind == cluster::RowChange::Kind::Put;
    WARREN_CHECK(put ? schema.fits(change.row, highest_level) : change.row.size() == schema.key_columns,
                 "a row fits its table");
    cluster::Row key = change.row;
    key.resize(schema.key_columns);
    undo_.push_back({schema.name, key, std::exchange(rows[key], change.row)});
    if (!put) rows.erase(key);
  }

  std::vector<cluster::TableSchema> schema_;
  std::map<std::string, std::map<cluster::Row, cluster::Row>> tables_;
  std::vector<Undo> undo_;
  std::size_t syncs_ = 0;
  bool failing_ = false;
};

}  // namespace warren::test
