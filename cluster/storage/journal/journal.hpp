// Writes every queue's changes to one ring of files, and syncs together all that arrived during the last sync. It has
// a thread of its own; any thread may call.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "base/histogram.hpp"
#include "cluster/storage/background/background_store.hpp"
#include "cluster/storage/journal/overtaking.hpp"
#include "cluster/storage/journal/payload_finder.hpp"

namespace warren::cluster {

class Journal {
 public:
  // It begins at the inventory's position, which is the start of an unused generation.
  Journal(Executor& executor, const Inventory& inventory, DataFiles& files, DiskHealth& health);

  void connect(BackgroundStore& background_store) { background_store_ = &background_store; }

  void submit(ChangeList changes);

  // Whether the later changes of other queues may be written before this one.
  bool may_be_overtaken(const Change& change) const {
    const auto* addition = std::get_if<Addition>(&change.what);
    return addition != nullptr && addition->record_bytes > file_bytes_;
  }

  // Lets it write what belongs to this level.
  void allow(FeatureLevel level) {
    if (level >= feature::shared_payloads) shares_payloads_ = true;
  }

  // The files of all earlier generations may be overwritten.
  void reuse_before(std::uint64_t generation);

  std::uint64_t syncs() const { return syncs_; }
  TimeHistogram sync_times() const;

  void close(Completion<> done);

 private:
  struct Group {
    std::size_t changes = 0;
    std::uint64_t bytes = 0;
    bool sync = false;
    bool fills_file = false;
  };

  void commit();
  std::optional<std::string> write_pending();
  Group next_group();
  bool find_payloads(std::size_t index);
  void hold_back(std::size_t index);
  void stop_waiting_for_spare();
  bool has_spare_file() const;
  void commit(const Group& group);
  void answer(std::size_t changes, std::uint64_t bytes);
  void sync_file();
  ChangeList write(const Group& group, std::uint64_t& end);
  void write_unsynced_again();
  void write_label();
  void prepare_blocks(std::uint64_t end);
  void seal();
  void pass_on_removals();
  void finish_closing(Result<> result);

  File& file() const { return *files_.journal(position_.generation); }
  RecordWriter writer(std::uint64_t offset);

  Executor& executor_;
  DataFiles& files_;
  DiskHealth& health_;
  BackgroundStore* background_store_ = nullptr;
  const std::uint64_t file_bytes_;
  std::uint64_t capacity_;  // Of the current file. It is more than `file_bytes_` if that began with a large message.
  std::uint64_t first_generation_;
  JournalPosition position_;
  std::uint64_t synced_end_ = 0;
  std::uint64_t previous_end_ = 0;
  std::size_t extents_in_file_ = 0;
  bool labelled_ = false;
  bool synced_ = true;
  std::atomic<std::uint64_t> syncs_ = 0;
  mutable std::mutex sync_times_mutex_;
  TimeHistogram sync_times_;
  std::array<std::uint64_t, DataFiles::journal_files> prepared_{};  // How far each file is known to have blocks.
  Buffer buffer_;

  // The records between the last sync and `position_`: a seal and removals. A sync that fails drops them.
  std::vector<std::pair<QueueId, RecordBody>> unsynced_;
  bool unsynced_in_doubt_ = false;

  std::atomic<bool> shares_payloads_ = false;
  PayloadFinder finder_;
  Overtaking overtaking_;
  bool waited_for_spare_ = false;

  std::deque<Change> pending_;
  std::size_t planned_ = 0;  // This many of them have been in a group, and must keep the bytes that they had there.
  std::size_t removals_passed_ = 0;  // After a failure: the removals among this many of them have been passed on.
  std::set<QueueId> awaiting_renewal_;
  std::optional<std::string> broken_;
  Completion<> on_closed_;
  bool closed_ = false;
  Deferred commit_soon_;
  Timer retry_timer_;
  Timer spare_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
