// A file that holds one small record of a fixed size, and its checksum. Both calls block, and throw DiskError.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/wire.hpp"
#include "cluster/storage/files/file_system.hpp"
#include "cluster/storage/files/records.hpp"

namespace warren::cluster {

template <class Record>
class RecordFile {
 public:
  RecordFile(FileSystem& files, std::string directory, const std::string& name)
      : files_(files), directory_(std::move(directory)), path_(directory_ + "/" + name) {}

  const std::string& path() const { return path_; }

  // An empty record if there is no file, and nothing if the file is damaged.
  std::optional<Record> read() const {
    const std::unique_ptr<File> file = files_.open(path_);
    if (!file) return Record{};
    std::string bytes(with_checksum({}).size(), '\0');
    bytes.resize(file->read(0, bytes));
    const auto found = wire::decode<std::pair<Record, std::uint64_t>>(bytes);
    if (!found || with_checksum(found->first) != bytes) return std::nullopt;
    return found->first;
  }

  // The record is overwritten in place, which takes no more room on a full disk. It lies within one sector, so a power
  // cut leaves the old one or the new.
  void write(const Record& record) const {
    std::unique_ptr<File> file = files_.open(path_);
    const bool is_new = !file;
    if (is_new) file = files_.create(path_);
    file->write(0, with_checksum(record));
    file->sync();
    if (is_new) files_.sync_directory(directory_);
  }

 private:
  static std::string with_checksum(const Record& record) {
    const std::string bytes = wire::encode(record);
    return bytes + wire::encode(checksum_of(bytes));
  }

  FileSystem& files_;
  std::string directory_;
  std::string path_;
};

}  // namespace warren::cluster
