// Files for messages that the cluster is about to discard although this node may have their only copy. The store never
// reads or deletes these files: an operator does, with `warren salvage`. docs/storage.md gives their layout.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "cluster/storage/background/background_store.hpp"
#include "cluster/storage/replica.hpp"

namespace warren::cluster {

// Copies messages to these files a page at a time, one request after another, on the background store's thread.
class SetAsideWriter {
 public:
  struct Request {
    QueueId queue;
    IdSet ids;
    std::string caption;
    std::function<void(SetAsideReport)> done;  // Called on the background store's thread.
  };

  SetAsideWriter(Executor& executor, FileSystem& system, std::string directory, BackgroundStore& background_store,
                 std::uint64_t seed);

  // Any thread may call this.
  void submit(Request request);

 private:
  // How far the first request has come. After an I/O error it starts afresh.
  struct Attempt {
    std::uint64_t number = 0;
    std::uint64_t room_bytes = 0;
    std::unique_ptr<File> file;  // Null until there is a message to write.
    Salt salt;
    std::uint64_t file_bytes = 0;
    MessageId done_through;
    std::uint64_t saved = 0;
  };

  void guarded(const Task& step);
  void begin_after(Duration delay);
  void begin();
  void read_page();
  void write_page(const Messages& page);
  void create_file();
  void finish();

  Executor& executor_;
  FileSystem& system_;
  std::string directory_;
  BackgroundStore& background_store_;
  Random random_;
  std::deque<Request> requests_;
  Attempt attempt_;
  DiskProgress progress_ = 0;
  Timer begin_timer_;
  Lifetime lifetime_;
};

// The numbers of the set-aside files in a store's directory, ascending.
std::vector<std::uint64_t> list_set_aside(FileSystem& system, const std::string& directory);
std::string set_aside_path(const std::string& directory, std::uint64_t number);

// Reads one file from its start. It steps over damage, and counts it.
class SetAsideReader {
 public:
  // Nothing if the file is missing or does not begin as a set-aside file does.
  static std::optional<SetAsideReader> open(FileSystem& system, const std::string& path);

  const std::string& caption() const { return caption_; }
  WallTime time() const { return time_; }

  std::optional<Message> next();

  // How many damaged bytes next() has skipped so far.
  std::uint64_t unreadable_bytes() const { return unreadable_bytes_; }

 private:
  SetAsideReader(std::unique_ptr<File> file, Salt salt);

  std::unique_ptr<File> file_;
  RecordScanner scanner_;
  std::string caption_ = "its caption is unreadable";
  WallTime time_;
  std::optional<Record> ahead_;
  std::uint64_t read_to_ = Label::bytes;
  std::uint64_t unreadable_bytes_ = 0;
};

}  // namespace warren::cluster
