// A backup's container: a tar file whose first entry names the format, and whose last has the SHA-256 of each of the
// others. Everything here throws std::runtime_error, with a sentence that names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct archive;

namespace warren::cli {

// Owns a file descriptor.
class OpenFile {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

using LibarchiveHandle = std::unique_ptr<::archive, int (*)(::archive*)>;

// It writes beside `file`, which only commit() replaces. Without that it leaves nothing behind.
class ArchiveWriter {
 public:
  explicit ArchiveWriter(const std::filesystem::path& file);
  ~ArchiveWriter();

  void add(const std::string& name, std::string_view content);

  // Gives the archive's size, once it is safe on the disk under its name.
  std::uint64_t commit();

 private:
  void write_entry(const std::string& name, std::string_view content);
  [[noreturn]] void fail(int cause) const;

  std::filesystem::path file_;
  std::string partial_;
  OpenFile output_;
  LibarchiveHandle archive_;
  std::string checksums_;
};

class ArchiveReader {
 public:
  explicit ArchiveReader(const std::filesystem::path& file);

  // Visits each entry between the first and the last, with one in memory at a time. The first reading knows only at its
  // end that they were sound, so it must not act on them. A later one visits only what the first has found sound.
  using Visitor = std::function<void(const std::string& name, std::string_view content)>;
  void read(const Visitor& visit);

  std::runtime_error damaged(std::string_view cause) const;

 private:
  bool read_entry(::archive* archive, std::string& name, std::string& content) const;
  void check_format(std::string_view name, std::string_view content) const;

  std::filesystem::path file_;
  OpenFile input_;
  std::int64_t size_ = 0;
  std::string verified_;  // The checksums, after a first reading.
};

}  // namespace warren::cli
