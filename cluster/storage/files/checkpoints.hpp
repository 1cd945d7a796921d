// Saves the inventory in two files, one after the other. Whatever tears or damages one, the other is whole; and since
// both are overwritten in place, a full disk can still record that space has been freed.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "cluster/storage/files/inventory.hpp"

namespace warren::cluster {

class Checkpoints {
 public:
  static constexpr std::uint32_t format_version = 1;

  Checkpoints(FileSystem& system, std::string directory) : system_(system), directory_(std::move(directory)) {}

  // Nothing if neither file is readable; an error if a later release wrote them. Where the messages lie is not saved.
  Result<std::optional<Inventory>> load();

  void save(const Inventory& inventory);

 private:
  std::string path(std::size_t copy) const;
  void write(std::size_t copy, std::string_view bytes);

  FileSystem& system_;
  std::string directory_;
  std::array<std::unique_ptr<File>, 2> copies_;
  std::size_t expendable_ = 0;  // The copy to overwrite first, since the other is whole and no older.
  std::uint64_t number_ = 0;
};

}  // namespace warren::cluster
