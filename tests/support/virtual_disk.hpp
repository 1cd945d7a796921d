// A disk in memory that fails as real ones do. Destroying a store without closing it is a kill: what it wrote stays,
// synced or not. A stuck disk is a frozen VirtualExecutor.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "cluster/storage/files/file_system.hpp"

namespace warren::test {

class VirtualDisk final : public cluster::FileSystem {
 public:
  enum class Unsynced {
    Dropped,
    Torn,  // Each sector, size and name survives or not, by chance.
  };

  explicit VirtualDisk(std::uint64_t seed = 1) : random_(seed) {}

  // The files as a reader sees them now, on a disk of their own: a backup, or a snapshot of the file system.
  VirtualDisk copy() const;

  // The same, as they would be after a power cut that drops all that was not synced.
  VirtualDisk copy_of_synced() const;

  // Call these four while no store is open. restore() puts back the files whose path has the prefix, as they were.
  void restore(const VirtualDisk& earlier, std::string_view prefix = {});
  void cut_power(Unsynced fate = Unsynced::Torn);
  void wipe();
  void truncate(const std::string& path, std::uint64_t size);

  // Flips a bit of a byte that is not zero, in any file. Returns whether there was one.
  bool flip_random_bit();
  void flip_bit(const std::string& path, std::uint64_t offset);

  // Writes that need more space than this fail. With zero, only overwriting works.
  void set_capacity(std::optional<std::uint64_t> bytes) { capacity_ = bytes; }
  void set_out_of_descriptors(bool out) { out_of_descriptors_ = out; }

  // After this many more writes, syncs, creations and removals, all of them fail, as if the machine had stopped in the
  // middle of a task. A power cut, or nothing as the count, ends that.
  void fail_after(std::optional<std::uint64_t> changes) { changes_left_ = changes; }
  bool failing() const { return changes_left_ == 0U; }

  // The next syncs of files fail as on Linux: what they should have stored stays readable in the page cache, marked
  // clean, until the cache is dropped or the power fails.
  void fail_syncs(std::uint64_t count, int error_number) {
    failing_syncs_ = count;
    sync_error_ = error_number;
  }
  bool syncs_fail() const { return failing_syncs_ > 0; }
  void set_keeps_cache(bool keeps) { keeps_cache_ = keeps; }

  std::vector<std::string> paths() const;
  std::string contents(const std::string& path) const;
  std::uint64_t used_bytes() const;
  std::uint64_t read_bytes() const { return read_bytes_; }
  std::uint64_t written_bytes() const { return written_bytes_; }
  std::uint64_t syncs() const { return syncs_; }

  void make_directory(const std::string&) override {}
  std::vector<std::string> list(const std::string& directory) override;
  void sync_directory(const std::string& directory) override;
  cluster::DiskSpace space(const std::string& directory) override;
  std::unique_ptr<cluster::File> open(const std::string& path) override;
  std::unique_ptr<cluster::File> create(const std::string& path) override;
  void remove(const std::string& path) override;

 private:
  struct Inode;
  class Handle;
  using Names = std::map<std::string, std::shared_ptr<Inode>>;

  void count_change(std::string_view operation, const std::string& path);

  Random random_;
  Names names_;
  Names synced_names_;
  std::optional<std::uint64_t> capacity_;
  std::optional<std::uint64_t> changes_left_;
  std::uint64_t failing_syncs_ = 0;
  int sync_error_ = 0;
  bool keeps_cache_ = false;  // It ignores drop_cache().
  bool out_of_descriptors_ = false;
  std::uint64_t read_bytes_ = 0;
  std::uint64_t written_bytes_ = 0;
  std::uint64_t syncs_ = 0;
};

}  // namespace warren::test
