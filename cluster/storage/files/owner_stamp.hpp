// A few bytes that say whose store this is. The store gives them no meaning: the node compares them with its own
// records to tell whether the two belong together. Use it on one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/storage/files/file_system.hpp"

namespace warren::cluster {

// The file holds two copies, which are overwritten in turn. Whatever tears or damages one, the other is whole.
class OwnerStamp {
 public:
  static constexpr std::size_t most_bytes = 1024;

  // Reads the file, if there is one.
  OwnerStamp(FileSystem& system, std::string directory);

  // Nothing if none was ever saved, or if neither copy is readable.
  const std::optional<std::string>& value() const { return value_; }

  // After a power cut in the middle, the value is the old one or the new one.
  void save(std::string_view value);

 private:
  std::string path() const { return directory_ + "/owner-0"; }

  FileSystem& system_;
  std::string directory_;
  std::optional<std::string> value_;
  std::uint64_t number_ = 0;
  std::size_t expendable_ = 0;  // The copy to overwrite first, since the other is whole and no older.
};

}  // namespace warren::cluster
