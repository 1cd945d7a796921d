// What Raft replicates. The machine keeps its state in memory and mirrors each change into rows, which consensus
// stores in SQLite in the transaction that applies it, and sends as the snapshot. It runs on the consensus thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.hpp"
#include "cluster/consensus/cluster_view.hpp"

namespace warren::cluster {

using Cell = std::variant<std::int64_t, std::string>;
using Row = std::vector<Cell>;

struct TableSchema {
  std::string name;
  std::vector<std::string> columns;
  std::size_t key_columns = 1;  // The first so many are the primary key.
};

// Tables are named by their position in StateMachine::schema().
class RowWriter {
 public:
  virtual ~RowWriter() = default;
  virtual void put(std::size_t table, Row row) = 0;
  virtual void erase(std::size_t table, Row key) = 0;
};

// The rows of each table, in no particular order.
using Tables = std::vector<std::vector<Row>>;

class StateMachine {
 public:
  virtual ~StateMachine() = default;

  virtual std::vector<TableSchema> schema() const = 0;

  // Replaces the whole state, at start-up or from a snapshot.
  virtual void restore(const Tables& tables, const std::vector<Member>& members) = 0;

  // Deterministic. `time` was stamped by the proposer. The result goes to the node that proposed the command.
  virtual std::string apply(std::string_view command, WallTime time, RowWriter& rows) = 0;

  // Deterministic, and at the same place in the log on every node: a member joined, left, restarted or changed.
  virtual void apply_members(const std::vector<Member>& members, WallTime time, RowWriter& rows) = 0;

  // A run of the calls above has ended. Comes before anyone is told that they were applied.
  virtual void applied() = 0;
};

}  // namespace warren::cluster
