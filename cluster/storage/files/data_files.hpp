// The names and handles of the journal and segment files. The journal's thread uses only the journal's.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/storage/files/records.hpp"

namespace warren::cluster {

// The numbers of the files whose name is this prefix and a number, ascending.
std::vector<std::uint64_t> list_numbered(FileSystem& system, const std::string& directory, std::string_view prefix);

class DataFiles {
 public:
  // The journal is a ring of this many files.
  static constexpr std::uint64_t journal_files = 4;

  DataFiles(FileSystem& system, std::string directory);

  void set_secret(std::uint64_t secret) { secret_ = secret; }
  std::uint64_t secret() const { return secret_; }
  Salt salt(FileId file) const;
  std::string path(FileId file) const;
  void sync_names() { system_.sync_directory(directory_); }

  // Null if the file is missing, until the journal has been restored.
  File* journal(std::uint64_t generation) const { return journal_[generation % journal_files].get(); }
  std::optional<Label> journal_label(std::uint64_t generation) const;
  void restore_journal(std::uint64_t file_bytes);

  std::vector<std::uint64_t> list_segments() const;
  std::unique_ptr<File> create_segment(std::uint64_t number);

  // Leaves one that has been missed in this run: if it is there again, the next start keeps it.
  void remove_segment(std::uint64_t number);

  // An empty file stands for each segment that was found missing, so that it is recognised if it is put back.
  std::vector<std::uint64_t> list_missing_segments() const;
  void note_missing_segment(std::uint64_t number);
  void note_missed_segments();  // Those that scan() has not found.
  void forget_missing_segment(std::uint64_t number);

  // Durably gives the segment a name that the store never reads or deletes, and returns its path.
  std::string keep_segment(std::uint64_t number);

  // Null if the file is missing. Good until the next call.
  File* find(FileId file);

  // The sound messages among an extent's records.
  FoundMessages scan(const Extent& extent);

  // Gives the references among these messages of the file their payloads. Those whose payload is damaged are left out,
  // and added to `lost`.
  Messages complete(FileId file, FoundMessages found, IdSet& lost);

 private:
  FileSystem& system_;
  std::string directory_;
  std::uint64_t secret_ = 0;
  std::array<std::unique_ptr<File>, journal_files> journal_;
  std::unique_ptr<File> open_segment_;
  std::uint64_t open_segment_number_ = 0;
  std::map<std::uint64_t, bool> missed_segments_;  // For each, whether that has been noted on the disk.
};

}  // namespace warren::cluster
