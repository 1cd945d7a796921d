#include "cli/backup/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <system_error>
#include <utility>

#include "base/crypto.hpp"
#include "base/encodings.hpp"

namespace warren::cli {
namespace {

constexpr const char* format_entry = "FORMAT";
constexpr const char* checksums_entry = "SHA256SUMS";
constexpr std::string_view format_prefix = "warren-backup ";
constexpr std::string_view format_line = "warren-backup 1\n";
constexpr int tar_block_bytes = 64 << 10;
constexpr std::int64_t tar_trailer_bytes = 1024;
constexpr std::int64_t largest_entry_bytes = std::int64_t{1} << 30;

// As sha256sum writes it.
std::string checksum_line(const std::string& name, std::string_view content) {
  return fmt::format("{}  {}\n", text::to_hex(crypto::digest(crypto::Digest::Sha256, content)), name);
}

// A link is followed, so that it is the file behind it that gets replaced.
std::filesystem::path file_to_replace(const std::filesystem::path& file) {
  std::error_code ignored;
  const auto status = std::filesystem::status(file, ignored);
  if (file == "-" || (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status))) {
    throw std::runtime_error(fmt::format("cannot write {}: an archive must be a regular file", file.string()));
  }
  return std::filesystem::exists(status) ? std::filesystem::canonical(file) : std::filesystem::absolute(file);
}

// The first line in which the two differ ends in the name of the entry that is at fault.
std::string first_mismatch(std::string_view found, std::string_view listed) {
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(found, listed).in1 - found.begin());
  if (at == found.size()) return "an entry is missing";
  const std::string_view before = found.substr(0, found.find('\n', at));
  return fmt::format("the checksum of {} is wrong", before.substr(before.rfind(' ') + 1));
}

}  // namespace

OpenFile::~OpenFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

// mkstemp gives the file the mode 0600.
ArchiveWriter::ArchiveWriter(const std::filesystem::path& file)
    : file_(file_to_replace(file)),
      partial_(file_.string() + ".partial-XXXXXX"),
      output_(::mkstemp(partial_.data())),
      archive_(archive_write_new(), archive_write_free) {
  if (output_.descriptor() < 0) fail(errno);
  archive_write_set_format_pax_restricted(archive_.get());
  archive_write_set_bytes_per_block(archive_.get(), tar_block_bytes);
  archive_write_set_bytes_in_last_block(archive_.get(), 1);
  if (archive_write_open_fd(archive_.get(), output_.descriptor()) != ARCHIVE_OK) fail(archive_errno(archive_.get()));
  add(format_entry, format_line);
}

ArchiveWriter::~ArchiveWriter() {
  if (!partial_.empty()) ::unlink(partial_.c_str());
}

void ArchiveWriter::add(const std::string& name, std::string_view content) {
  write_entry(name, content);
  checksums_ += checksum_line(name, content);
}

void ArchiveWriter::write_entry(const std::string& name, std::string_view content) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_entry_set_perm(entry.get(), S_IRUSR | S_IWUSR);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), std::ssize(content));
  if (archive_write_header(archive_.get(), entry.get()) != ARCHIVE_OK ||
      archive_write_data(archive_.get(), content.data(), content.size()) != std::ssize(content)) {
    fail(archive_errno(archive_.get()));
  }
}

std::uint64_t ArchiveWriter::commit() {
  write_entry(checksums_entry, checksums_);
  if (archive_write_close(archive_.get()) != ARCHIVE_OK) fail(archive_errno(archive_.get()));
  if (::fsync(output_.descriptor()) != 0 || std::rename(partial_.c_str(), file_.c_str()) != 0) fail(errno);
  partial_.clear();
  // A drop folder may be written but not read, and some network file systems cannot sync a folder.
  const OpenFile folder(::open(file_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.descriptor() >= 0 && ::fsync(folder.descriptor()) != 0 && errno != EINVAL) fail(errno);
  return static_cast<std::uint64_t>(::lseek(output_.descriptor(), 0, SEEK_END));
}

void ArchiveWriter::fail(int cause) const {
  throw std::runtime_error(fmt::format("cannot write {}: {}", file_.string(), std::generic_category().message(cause)));
}

ArchiveReader::ArchiveReader(const std::filesystem::path& file)
    : file_(file), input_(::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  const auto unreadable = [&](const std::string& cause) {
    return std::runtime_error(fmt::format("cannot read {}: {}", file.string(), cause));
  };
  struct stat status{};
  if (input_.descriptor() < 0 || ::fstat(input_.descriptor(), &status) != 0) {
    throw unreadable(std::generic_category().message(errno));
  }
  if (!S_ISREG(status.st_mode)) throw unreadable("an archive is read twice, so it must be a regular file");
  size_ = status.st_size;
}

void ArchiveReader::read(const Visitor& visit) {
  const LibarchiveHandle archive(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(archive.get());
  ::lseek(input_.descriptor(), 0, SEEK_SET);
  std::string name;
  std::string content;
  if (archive_read_open_fd(archive.get(), input_.descriptor(), tar_block_bytes) == ARCHIVE_OK) {
    read_entry(archive.get(), name, content);
  }
  check_format(name, content);

  std::string found = checksum_line(name, content);
  for (;;) {
    if (!read_entry(archive.get(), name, content)) throw damaged("it ends before its checksums");
    if (name == checksums_entry) break;
    const std::string line = checksum_line(name, content);
    if (!verified_.empty() && verified_.compare(std::min(found.size(), verified_.size()), line.size(), line) != 0) {
      throw damaged("it has changed since it was checked");
    }
    found += line;
    visit(name, content);
  }
  if (found != content) throw damaged(first_mismatch(found, content));
  if (read_entry(archive.get(), name, content)) throw damaged("it has entries after its checksums");
  if (archive_read_header_position(archive.get()) + tar_trailer_bytes > size_) throw damaged("its end is missing");
  verified_ = std::move(found);
}

// False at the end of the archive.
bool ArchiveReader::read_entry(::archive* archive, std::string& name, std::string& content) const {
  const auto fault = [&] { return damaged(archive_error_string(archive) ? archive_error_string(archive) : "no data"); };
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive, &entry);
  if (status == ARCHIVE_EOF) return false;
  if (status != ARCHIVE_OK || !archive_entry_pathname(entry)) throw fault();
  name = archive_entry_pathname(entry);
  const std::int64_t bytes = archive_entry_size(entry);
  if (bytes < 0 || bytes > std::min(size_, largest_entry_bytes)) throw damaged(name + " is longer than it can be");
  content.resize(static_cast<std::size_t>(bytes));
  if (archive_read_data(archive, content.data(), content.size()) != bytes) throw fault();
  return true;
}

void ArchiveReader::check_format(std::string_view name, std::string_view content) const {
  if (name != format_entry || !content.starts_with(format_prefix)) {
    throw std::runtime_error(fmt::format("{} is not a Warren backup, or its beginning is damaged", file_.string()));
  }
  if (content == format_line) return;
  throw std::runtime_error(fmt::format("{} has a format that this release does not know: '{}'", file_.string(),
                                       content.substr(0, std::min<std::size_t>(content.find('\n'), 40))));
}

std::runtime_error ArchiveReader::damaged(std::string_view cause) const {
  return std::runtime_error(fmt::format("{} is damaged or cut off: {}", file_.string(), cause));
}

}  // namespace warren::cli
