#include "cluster/storage/files/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::cluster {
namespace {

constexpr std::uint64_t checkpoint_magic = 0x54534e4552524157;  // "WARRENST"

// Every release keeps this envelope, so that each can tell a newer checkpoint from a damaged one.
struct CheckpointEnvelope {
  std::uint64_t magic = checkpoint_magic;
  std::uint32_t version = 0;
  std::uint64_t number = 0;
  std::string_view contents;
  std::uint64_t checksum = 0;

  std::uint64_t expected_checksum() const { return checksum_of(contents) + number + version; }
  void fields(auto& visit) { visit(magic, version, number, contents, checksum); }
};

struct CheckpointCopy {
  std::uint32_t version = 0;
  bool whole = false;
  std::uint64_t number = 0;
  std::string contents;
};

// As far as the file's first bytes tell. Most of what follows is room to grow.
std::uint64_t envelope_bytes_in(File& file) {
  constexpr std::size_t checksum_bytes = sizeof(CheckpointEnvelope::checksum);
  std::string head(wire::encode(CheckpointEnvelope{}).size() - checksum_bytes, '\0');
  file.read(0, head);
  const auto contents_bytes = wire::decode<std::uint32_t>(head.substr(head.size() - sizeof(std::uint32_t)));
  return head.size() + contents_bytes.value_or(0) + checksum_bytes;
}

CheckpointCopy read_checkpoint(File* file) {
  if (file == nullptr) return {};
  // The checkpoint must be read from the disk itself. After a kill it may be only in the page cache, and after a failed
  // sync it may never leave the cache.
  file->sync();
  file->drop_cache();
  std::string bytes(std::min(file->size(), envelope_bytes_in(*file)), '\0');
  bytes.resize(file->read(0, bytes));
  CheckpointEnvelope envelope;
  wire::Reader reader(bytes);
  reader(envelope);
  if (envelope.magic != checkpoint_magic) return {};
  return {.version = envelope.version,
          .whole = reader.ok() && envelope.checksum == envelope.expected_checksum(),
          .number = envelope.number,
          .contents = std::string(envelope.contents)};
}

void write_zeros(File& file, std::uint64_t begin, std::uint64_t end) {
  const std::string zeros(std::min(end - begin, Extent::most_bytes), '\0');
  for (; begin < end; begin += zeros.size()) file.write(begin, std::string_view(zeros).substr(0, end - begin));
}

}  // namespace

Result<std::optional<Inventory>> Checkpoints::load() {
  std::array<CheckpointCopy, 2> found;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    copies_[copy] = {.file = system_.open(path(copy))};
    found[copy] = read_checkpoint(copies_[copy].file.get());
  }
  for (std::size_t copy = 0; copy < 2; ++copy) {
    // A flipped bit can raise the version of one copy, but then it is not whole and the other disagrees.
    if (found[copy].version > format_version && (found[copy].whole || found[copy].version == found[1 - copy].version)) {
      return Error{ErrorCode::PreconditionFailed,
                   fmt::format("{} has format version {}, and this release reads up to {}: run a newer Warren",
                               directory_, found[copy].version, format_version)};
    }
  }

  const std::size_t best = std::pair(found[1].whole, found[1].number) > std::pair(found[0].whole, found[0].number);
  expendable_ = 1 - best;
  if (!found[best].whole) return std::optional<Inventory>();
  if (!found[expendable_].whole) log::warning("{} is unreadable: using its copy", path(expendable_));
  number_ = found[best].number;
  if (found[best].version >= 2) allow(feature::id_bitmaps);
  return decode_checkpoint(found[best].contents, found[best].version);
}

void Checkpoints::allow(FeatureLevel level) {
  if (level >= feature::id_bitmaps) version_ = 2;
}

void Checkpoints::save(const Inventory& inventory, const std::set<QueueId>* changed) {
  const std::uint32_t version = version_;
  Buffer bytes;
  {
    const std::string contents = encoder_.encode(inventory, changed, version);
    CheckpointEnvelope envelope{.version = version, .number = ++number_, .contents = contents};
    envelope.checksum = envelope.expected_checksum();
    wire::Writer{bytes}(envelope);
  }
  for (int i = 0; i < 2; ++i) {
    write(expendable_, bytes.view());
    expendable_ = 1 - expendable_;
  }
}

std::string Checkpoints::path(std::size_t copy) const { return fmt::format("{}/checkpoint-{}", directory_, copy); }

void Checkpoints::write(std::size_t copy, std::string_view bytes) {
  auto& file = copies_[copy].file;
  if (!file) {
    file = system_.create(path(copy));
    system_.sync_directory(directory_);
  }
  std::vector<std::uint64_t> checksums = write_pages(copies_[copy], bytes);

  // The file is extended ahead of need, so that a larger checkpoint still fits once the disk is full.
  const std::uint64_t wanted = 2 * bytes.size() + 8192;
  try {
    if (const std::uint64_t size = file->size(); size < wanted) write_zeros(*file, size, 2 * wanted);
  } catch (const DiskError& error) {
    log::debug("no room to spare for the next checkpoint: {}", error.what());
  }
  file->sync();
  copies_[copy].page_checksums = std::move(checksums);
}

// Writes the pages that the file lacks, and those whose turn it is. Returns the checksums of all.
std::vector<std::uint64_t> Checkpoints::write_pages(Copy& copy, std::string_view bytes) const {
  const std::vector<std::uint64_t> stored = std::exchange(copy.page_checksums, {});
  const std::size_t page_bytes = options_.page_bytes;
  const std::size_t pages = (bytes.size() + page_bytes - 1) / page_bytes;
  const std::size_t refresh_from = copy.next_refreshed_page % pages;
  copy.next_refreshed_page = refresh_from + options_.refreshed_pages;

  std::vector<std::uint64_t> checksums(pages);
  const auto is_due = [&](std::size_t page) {
    const bool refreshed = (page + pages - refresh_from) % pages < options_.refreshed_pages;
    return refreshed || page >= stored.size() || stored[page] != checksums[page];
  };
  for (std::size_t page = 0; page < pages; ++page) {
    checksums[page] = checksum_of(bytes.substr(page * page_bytes, page_bytes));
  }
  for (std::size_t page = 0; page < pages; ++page) {
    const std::size_t first = page;
    while (page < pages && is_due(page)) ++page;
    if (page > first)
      copy.file->write(first * page_bytes, bytes.substr(first * page_bytes, (page - first) * page_bytes));
  }
  return checksums;
}

}  // namespace warren::cluster
