// Saves the inventory in two files, one after the other. Whatever tears or damages one, the other is whole; and since
// both are overwritten in place, a full disk can still record that space has been freed. Pages that a file
// already has are not written again, so a save costs about what has changed.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "cluster/storage/files/checkpoint_codec.hpp"
#include "cluster/storage/store_options.hpp"

namespace warren::cluster {

class Checkpoints {
 public:
  static constexpr std::uint32_t format_version = 2;  // The latest.

  Checkpoints(FileSystem& system, std::string directory, CheckpointOptions options = {})
      : system_(system),
        directory_(std::move(directory)),
        options_(options),
        encoder_(options.listed_ranges_per_block) {}

  // Has later saves use the version of this level, unless they use a later one already. Any thread may call it.
  void allow(FeatureLevel level);

  // Nothing if neither file is readable; an error if a later release wrote them. Where the messages lie is not saved.
  Result<std::optional<Inventory>> load();

  // `changed` is as for CheckpointEncoder::encode(). A save that fails counts as told.
  void save(const Inventory& inventory, const std::set<QueueId>* changed = nullptr);

 private:
  struct Copy {
    std::unique_ptr<File> file;

    // Of what this process has written and synced. Empty after a failure, which may have left anything in the file.
    std::vector<std::uint64_t> page_checksums;
    std::size_t next_refreshed_page = 0;
  };

  std::string path(std::size_t copy) const;
  void write(std::size_t copy, std::string_view bytes);
  std::vector<std::uint64_t> write_pages(Copy& copy, std::string_view bytes) const;

  FileSystem& system_;
  std::string directory_;
  CheckpointOptions options_;
  CheckpointEncoder encoder_;
  std::atomic<std::uint32_t> version_ = 1;
  std::array<Copy, 2> copies_;
  std::size_t expendable_ = 0;  // The copy to overwrite first, since the other is whole and no older.
  std::uint64_t number_ = 0;
};

}  // namespace warren::cluster
