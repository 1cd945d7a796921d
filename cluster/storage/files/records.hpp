// The checksummed records of which journal and segment files are made. docs/storage.md gives their layout.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <variant>

#include "base/buffer.hpp"
#include "cluster/storage/files/extent.hpp"
#include "cluster/storage/files/file_system.hpp"
#include "cluster/storage/id_list.hpp"

namespace warren::cluster {

struct Removal {
  IdList ids;
  void fields(auto& visit) { visit(ids); }
};

struct Renewal {
  ReplicaId id;
  void fields(auto& visit) { visit(id); }
};

struct ReplicaDeleted {};

// Says that all before it in this file had been synced when it was written, so that a flaw there is no torn write.
struct Seal {};

// Opens a journal file.
struct Label {
  std::uint64_t secret = 0;
  std::uint64_t generation = 0;
  std::uint64_t previous_end = 0;  // How far the generation before this one was synced.

  static constexpr std::uint64_t bytes = 64;
  void fields(auto& visit) { visit(secret, generation, previous_end); }
};

// A segment ends with one of these for each of its extents.
struct Summary {
  Extent extent;
  std::map<std::uint8_t, IdRanges> priorities;
  void fields(auto& visit) { visit(extent, priorities); }
};

using RecordBody = std::variant<Message, Removal, Renewal, ReplicaDeleted, Seal, Label, Summary>;

// Differs for every file and generation, so that neither a reused file nor a payload can pass off records as current.
using Salt = Tagged<struct SaltTag>;

// Rises while the disk gets work done, which tells a long write from one that hangs.
using DiskProgress = std::atomic<std::uint64_t>;

std::uint64_t checksum_of(std::string_view bytes);
std::uint64_t record_bytes(const Message& message);
std::uint64_t record_bytes(const RecordBody& body);

class RecordWriter {
 public:
  RecordWriter(File& file, Salt salt, std::uint64_t offset, Buffer& buffer, DiskProgress& progress);

  void add(QueueId queue, const Message& message);
  void add(QueueId queue, const RecordBody& body);
  void flush();

  // Where the next record will begin.
  std::uint64_t offset() const { return flushed_ + buffer_.size(); }

 private:
  std::size_t begin_record();
  void end_record(std::size_t start, QueueId queue, std::string_view tail = {});

  File& file_;
  Salt salt_;
  std::uint64_t flushed_;
  Buffer& buffer_;
  DiskProgress& progress_;
};

struct Record {
  std::uint64_t offset = 0;
  std::uint64_t end = 0;
  QueueId queue;
  std::optional<RecordBody> body;  // Nothing if only the header is sound.

  const Message* message() const { return body ? std::get_if<Message>(&*body) : nullptr; }
};

// Finds the records in a part of a file. It steps over whatever is not one, which shows as a gap in the offsets.
class RecordScanner {
 public:
  RecordScanner(File& file, Salt salt, std::uint64_t begin, std::uint64_t end)
      : file_(file), salt_(salt), at_(begin), end_(end) {}

  std::optional<Record> next();

  // Goes on from there, forwards or backwards, and reads no more than `read_bytes` at a time unless a record needs it.
  void seek(std::uint64_t offset, std::uint64_t read_bytes) {
    at_ = offset;
    read_bytes_ = read_bytes;
  }

 private:
  std::string_view look_ahead(std::uint64_t least_bytes);

  File& file_;
  Salt salt_;
  std::uint64_t at_;
  std::uint64_t end_;
  std::uint64_t read_bytes_ = Extent::most_bytes;
  Bytes window_;
  std::uint64_t window_offset_ = 0;
};

// The label with which a file begins, if it has a sound one.
std::optional<Label> read_label(File& file);

}  // namespace warren::cluster
