// The sole use of a data directory, for as long as this object or the process lives.
#pragma once

#include <filesystem>
#include <string>

namespace warren::cli {

class DataDirectory {
 public:
  // Creates the directory if need be. Throws Failure if it cannot be written or another process holds it.
  explicit DataDirectory(const std::filesystem::path& path);
  DataDirectory(const DataDirectory&) = delete;
  DataDirectory& operator=(const DataDirectory&) = delete;
  ~DataDirectory();

 private:
  int descriptor_;
};

// The name of the node that the directory belongs to. Empty if it is new, or cannot be read: opening it will say why.
std::string owner_of_directory(const std::filesystem::path& path);

}  // namespace warren::cli
