#include "tests/support/virtual_disk.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

namespace warren::test {

struct VirtualDisk::Inode {
  static constexpr std::uint64_t sector_bytes = 512;
  using Sector = std::array<char, sector_bytes>;

  // Keeps what the platter holds, for a power cut to bring back.
  Sector& change(std::uint64_t number) {
    Sector& sector = sectors[number];
    if (auto stored = never_written.extract(number)) before_sync.insert(std::move(stored));
    before_sync.try_emplace(number, sector);
    return sector;
  }

  void resize(std::uint64_t new_size) {
    size = new_size;
    for (auto sector = sectors.lower_bound(size / sector_bytes); sector != sectors.end();) {
      const std::uint64_t kept = sector->first == size / sector_bytes ? size % sector_bytes : 0;
      std::memset(change(sector->first).data() + kept, 0, sector_bytes - kept);
      sector = kept == 0 ? sectors.erase(sector) : std::next(sector);
    }
  }

  void sync() {
    before_sync.clear();
    synced_size = size;
  }

  void fail_sync() { never_written.merge(before_sync); }

  void drop_cache(std::uint64_t offset, std::uint64_t end) {
    auto at = never_written.lower_bound(offset / sector_bytes);
    for (; at != never_written.end() && at->first * sector_bytes < end; at = never_written.erase(at)) {
      sectors[at->first] = at->second;
    }
  }

  std::size_t read(std::uint64_t offset, std::span<char> into) const {
    if (offset >= size || into.empty()) return 0;
    const std::uint64_t end = std::min(size, offset + into.size());
    std::memset(into.data(), 0, end - offset);
    for (auto at = sectors.lower_bound(offset / sector_bytes); at != sectors.end(); ++at) {
      const std::uint64_t base = at->first * sector_bytes;
      if (base >= end) break;
      const std::uint64_t from = std::max(base, offset);
      std::memcpy(&into[from - offset], &at->second[from - base], std::min(base + sector_bytes, end) - from);
    }
    return end - offset;
  }

  std::map<std::uint64_t, Sector> sectors;
  std::map<std::uint64_t, Sector> before_sync;
  std::map<std::uint64_t, Sector> never_written;  // What the platter holds where a failed sync has left clean pages.
  std::uint64_t size = 0;
  std::uint64_t synced_size = 0;
};

class VirtualDisk::Handle final : public cluster::File {
 public:
  Handle(VirtualDisk& disk, std::string path) : disk_(disk), path_(std::move(path)), inode_(disk.names_.at(path_)) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override {
    const std::size_t count = inode_->read(offset, into);
    disk_.read_bytes_ += count;
    return count;
  }
  std::uint64_t size() override { return inode_->size; }

  void write(std::uint64_t offset, std::string_view bytes) override {
    disk_.count_change("write", path_);
    while (!bytes.empty()) {
      const std::uint64_t number = offset / Inode::sector_bytes;
      if (disk_.capacity_ && !inode_->sectors.contains(number) && disk_.used_bytes() >= *disk_.capacity_) {
        throw cluster::DiskError(ENOSPC, "write", path_);
      }
      const std::uint64_t within = offset % Inode::sector_bytes;
      const std::size_t count = bytes.copy(&inode_->change(number)[within], Inode::sector_bytes - within);
      bytes.remove_prefix(count);
      offset += count;
      inode_->size = std::max(inode_->size, offset);
      disk_.written_bytes_ += count;
    }
  }

  void resize(std::uint64_t size) override {
    disk_.count_change("resize", path_);
    inode_->resize(size);
  }

  void sync() override {
    disk_.count_change("sync", path_);
    if (disk_.syncs_fail()) {
      --disk_.failing_syncs_;
      inode_->fail_sync();
      throw cluster::DiskError(disk_.sync_error_, "sync", path_);
    }
    ++disk_.syncs_;
    inode_->sync();
  }

  void drop_cache(std::uint64_t offset, std::uint64_t bytes) override {
    if (!disk_.keeps_cache_) inode_->drop_cache(offset, offset + bytes);
  }

 private:
  VirtualDisk& disk_;
  std::string path_;
  std::shared_ptr<Inode> inode_;
};

void VirtualDisk::cut_power(Unsynced fate) {
  const auto survives = [&] { return fate == Unsynced::Torn && random_.one_in(2); };
  std::erase_if(synced_names_, [&](const auto& name) { return !names_.contains(name.first) && survives(); });
  for (const auto& [path, inode] : names_) {
    if (survives()) synced_names_[path] = inode;
  }
  names_ = synced_names_;
  for (const auto& [path, inode] : names_) {
    inode->drop_cache(0, UINT64_MAX);
    for (const auto& [number, sector] : inode->before_sync) {
      if (!survives()) inode->sectors[number] = sector;
    }
    inode->resize(survives() ? inode->size : inode->synced_size);
    inode->sync();
  }
  changes_left_.reset();
}

VirtualDisk VirtualDisk::copy() const {
  VirtualDisk other;
  other.restore(*this);
  return other;
}

VirtualDisk VirtualDisk::copy_of_synced() const {
  VirtualDisk other;
  for (const auto& [path, inode] : synced_names_) other.synced_names_[path] = std::make_shared<Inode>(*inode);
  other.cut_power(Unsynced::Dropped);
  return other;
}

void VirtualDisk::restore(const VirtualDisk& earlier, std::string_view prefix) {
  std::erase_if(names_, [prefix](const auto& name) { return name.first.starts_with(prefix); });
  for (const auto& [path, inode] : earlier.names_) {
    if (!path.starts_with(prefix)) continue;
    names_[path] =
        std::make_shared<Inode>(Inode{.sectors = inode->sectors, .size = inode->size, .synced_size = inode->size});
  }
  synced_names_ = names_;
}

void VirtualDisk::wipe() {
  names_.clear();
  synced_names_.clear();
}

void VirtualDisk::truncate(const std::string& path, std::uint64_t size) {
  names_.at(path)->resize(size);
  names_.at(path)->sync();
}

bool VirtualDisk::flip_random_bit() {
  constexpr int most_tries = 1000;
  for (int tries = 0; tries < most_tries && !names_.empty(); ++tries) {
    const auto any_of = [this](const auto& items) {
      return std::next(items.begin(), static_cast<std::ptrdiff_t>(random_.below(items.size())));
    };
    const auto& [path, inode] = *any_of(names_);
    if (inode->sectors.empty()) continue;
    const auto& [number, sector] = *any_of(inode->sectors);
    const std::uint64_t within = random_.below(Inode::sector_bytes);
    if (sector[within] == 0) continue;
    flip_bit(path, number * Inode::sector_bytes + within);
    return true;
  }
  return false;
}

void VirtualDisk::flip_bit(const std::string& path, std::uint64_t offset) {
  Inode& inode = *names_.at(path);
  const std::uint64_t number = offset / Inode::sector_bytes;
  const int bit = 1 << random_.below(8);
  inode.sectors.try_emplace(number);
  // The platter has the flaw too, where the page cache is ahead of it.
  for (auto* sectors : {&inode.sectors, &inode.before_sync, &inode.never_written}) {
    if (!sectors->contains(number)) continue;
    char& byte = sectors->at(number)[offset % Inode::sector_bytes];
    byte = static_cast<char>(byte ^ bit);
  }
}

std::vector<std::string> VirtualDisk::paths() const {
  std::vector<std::string> found;
  found.reserve(names_.size());
  for (const auto& [path, inode] : names_) found.push_back(path);
  return found;
}

std::string VirtualDisk::contents(const std::string& path) const {
  std::string bytes(names_.at(path)->size, '\0');
  names_.at(path)->read(0, bytes);
  return bytes;
}

std::uint64_t VirtualDisk::used_bytes() const {
  std::uint64_t sectors = 0;
  for (const auto& [path, inode] : names_) sectors += inode->sectors.size();
  return sectors * Inode::sector_bytes;
}

std::vector<std::string> VirtualDisk::list(const std::string& directory) {
  std::vector<std::string> found;
  for (const auto& [path, inode] : names_) {
    if (path.starts_with(directory + "/")) found.push_back(path.substr(directory.size() + 1));
  }
  return found;
}

void VirtualDisk::sync_directory(const std::string& directory) {
  count_change("sync", directory);
  ++syncs_;
  synced_names_ = names_;
}

cluster::DiskSpace VirtualDisk::space(const std::string&) {
  const std::uint64_t total = capacity_.value_or(std::uint64_t{1} << 40);
  return {.total_bytes = total, .free_bytes = total - std::min(total, used_bytes())};
}

std::unique_ptr<cluster::File> VirtualDisk::open(const std::string& path) {
  if (out_of_descriptors_) throw cluster::DiskError(EMFILE, "open", path);
  return names_.contains(path) ? std::make_unique<Handle>(*this, path) : nullptr;
}

std::unique_ptr<cluster::File> VirtualDisk::create(const std::string& path) {
  if (out_of_descriptors_) throw cluster::DiskError(EMFILE, "create", path);
  count_change("create", path);
  names_.try_emplace(path, std::make_shared<Inode>()).first->second->resize(0);
  return open(path);
}

void VirtualDisk::remove(const std::string& path) {
  count_change("delete", path);
  names_.erase(path);
}

void VirtualDisk::count_change(std::string_view operation, const std::string& path) {
  if (failing()) throw cluster::DiskError(EIO, operation, path);
  if (changes_left_) --*changes_left_;
}

}  // namespace warren::test
