// Where a node keeps Raft's log and the applied state, as tables of rows. One thread at a time uses it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "base/result.hpp"
#include "cluster/consensus/state_machine.hpp"

namespace warren::cluster {

struct RowChange {
  enum class Kind : std::uint8_t { Put, Erase, EraseAll };

  Kind kind = Kind::Put;
  std::size_t table = 0;
  Row row;  // For Erase, the key alone.
};

// Tables are named by their position in the schema that the store was prepared with.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // Gives `take` each row, in the order of their keys.
  virtual Result<> scan(std::size_t table, const std::function<void(Row)>& take) = 0;

  Result<std::vector<Row>> read(std::size_t table) {
    std::vector<Row> rows;
    WARREN_TRY(scan(table, [&rows](Row row) { rows.push_back(std::move(row)); }));
    return rows;
  }
};

class RaftStore : public RowSource {
 public:
  enum class Sync {
    Now,    // On the disk when the call returns, with all that was written before.
    Later,  // A power cut may undo it, together with all that was written after.
  };

  // The rows of one table, or none if it is missing. It needs no prepare(), and changes nothing.
  virtual Result<std::vector<Row>> peek(const TableSchema& table) = 0;

  // Creates the tables that are missing.
  virtual Result<> prepare(const std::vector<TableSchema>& schema) = 0;

  // The rows as they are now, for another thread to read while this store goes on changing.
  virtual Result<std::unique_ptr<RowSource>> freeze() = 0;

  // All of the changes, in order, or none.
  virtual Result<> write(const std::vector<RowChange>& changes, Sync sync) = 0;

  // With the next write, marks the store as one that releases below this level must refuse.
  virtual void require_level(FeatureLevel /*level*/) {}

  enum class WhenFull { Fail, Wait };

  // Sets what a write does on a full disk. The default is Fail. To the other nodes, a write that waits looks like a
  // disk that hangs. Any thread may call this, and setting Fail ends a wait that is under way.
  virtual void when_full(WhenFull /*conduct*/) {}
};

// The name of the SQLite file in a data directory.
inline constexpr const char* raft_store_file = "cluster.db";

// Creates the file if there is none. Refuses one that is damaged, not Warren's or of a newer format.
Result<std::unique_ptr<RaftStore>> open_sqlite_store(const std::filesystem::path& file);

// Every error that calls for an empty data directory uses these words, since the old one may hold the only copy of a
// queue.
inline constexpr std::string_view start_empty_advice =
    "move the data directory away and start with an empty one ('warren salvage --replicas' reads the messages in the "
    "old one)";

// The error for a damaged store, with what an operator can do about it.
Error damaged_store(std::string_view what);

}  // namespace warren::cluster
