#include "cluster/storage/store_reader.hpp"

#include <cerrno>
#include <utility>
#include <vector>

namespace warren::cluster {
namespace {

// Recovery writes only bytes that it has just read, so those writes can be left out.
class ReadOnlyFile final : public File {
 public:
  explicit ReadOnlyFile(std::unique_ptr<File> file) : file_(std::move(file)) {}

  std::size_t read(std::uint64_t offset, std::span<char> into) override { return file_->read(offset, into); }
  std::uint64_t size() override { return file_->size(); }
  void write(std::uint64_t /*offset*/, std::string_view /*bytes*/) override {}
  void resize(std::uint64_t /*size*/) override {}
  void sync() override {}
  void drop_cache(std::uint64_t /*offset*/, std::uint64_t /*bytes*/) override {}

 private:
  std::unique_ptr<File> file_;
};

class ReadOnlyFileSystem final : public FileSystem {
 public:
  explicit ReadOnlyFileSystem(FileSystem& system) : system_(system) {}

  std::vector<std::string> list(const std::string& directory) override { return system_.list(directory); }
  DiskSpace space(const std::string& directory) override { return system_.space(directory); }
  std::unique_ptr<File> open(const std::string& path) override {
    auto file = system_.open(path);
    return file ? std::make_unique<ReadOnlyFile>(std::move(file)) : nullptr;
  }
  void sync_directory(const std::string& /*directory*/) override {}
  void make_directory(const std::string& path) override { throw DiskError(EROFS, "create", path); }
  std::unique_ptr<File> create(const std::string& path) override { throw DiskError(EROFS, "create", path); }
  void remove(const std::string& path) override { throw DiskError(EROFS, "delete", path); }

 private:
  FileSystem& system_;
};

}  // namespace

StoreReader::StoreReader(FileSystem& system, const std::string& directory)
    : system_(std::make_unique<ReadOnlyFileSystem>(system)), files_(*system_, directory) {}

Result<std::unique_ptr<StoreReader>> StoreReader::open(FileSystem& system, const std::string& directory) {
  std::unique_ptr<StoreReader> reader(new StoreReader(system, directory));
  Checkpoints checkpoints(*reader->system_, directory);
  Random random(1);  // The new ids and sizes that recovery picks are never stored.
  auto recovered = rebuild_inventory(reader->files_, checkpoints, random, 0);
  WARREN_TRY(recovered);
  reader->recovered_ = std::move(*recovered);
  return reader;
}

IdSet StoreReader::read(QueueId queue, const std::function<void(const Message&)>& visit) {
  const QueueIndex& index = recovered_.inventory.queues.at(queue);
  IdSet lost;
  for (const auto& [first, part] : index.parts()) {
    for (const Message& message : index.load(files_, part, lost)) visit(message);
  }
  return lost;
}

}  // namespace warren::cluster
