#include "cluster/storage/files/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/wire.hpp"

namespace warren::cluster {
namespace {

constexpr std::uint64_t checkpoint_magic = 0x54534e4552524157;  // "WARRENST"

// Every release keeps this envelope, so that each can tell a newer checkpoint from a damaged one.
struct CheckpointEnvelope {
  std::uint64_t magic = checkpoint_magic;
  std::uint32_t version = Checkpoints::format_version;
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

struct SavedQueue {
  QueueId queue;
  ReplicaId id;
  std::string held;

  void fields(auto& visit) { visit(queue, id, held); }
};

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

std::uint64_t take_varint(std::string_view& in) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(in.front());
    in.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// Priorities scatter what is held, so each range is stored by its distance from the last: about three bytes.
std::string pack_ids(const IdSet& ids) {
  constexpr std::uint64_t ids_per_step = 1 << 16;
  std::string packed;
  MessageId last;
  for (IdRanges ranges; !(ranges = ids.ranges(last, ids_per_step)).empty();) {
    for (const IdRange& range : ranges) {
      put_varint(packed, range.first.epoch.value() - last.epoch.value());
      put_varint(packed, range.first.counter - (range.first.epoch == last.epoch ? last.counter : 0));
      put_varint(packed, range.count);
      last = range.last();
    }
  }
  return packed;
}

IdRanges unpack_ids(std::string_view packed) {
  IdRanges ranges;
  for (MessageId last; !packed.empty(); last = ranges.back().last()) {
    const Epoch epoch(last.epoch.value() + static_cast<std::uint32_t>(take_varint(packed)));
    const std::uint64_t counter = take_varint(packed) + (epoch == last.epoch ? last.counter : 0);
    ranges.push_back({{epoch, counter}, take_varint(packed)});
  }
  return ranges;
}

// The queues' highest ids are stored last. The first release stops reading before them, so it can still read the
// checkpoint, and it leaves them out of those that it writes.
std::string encode_inventory(const Inventory& inventory) {
  std::vector<SavedQueue> queues;
  queues.reserve(inventory.queues.size());
  std::vector<MessageId> highest_ids;
  for (const auto& [queue, index] : inventory.queues) {
    queues.push_back({queue, index.id, pack_ids(index.held())});
    highest_ids.push_back(index.highest());
  }
  return wire::encode(inventory) + wire::encode(queues) + wire::encode(highest_ids);
}

std::optional<Inventory> decode_inventory(std::string_view contents) {
  Inventory inventory;
  std::vector<SavedQueue> queues;
  wire::Reader reader(contents);
  reader(inventory, queues);
  std::vector<MessageId> highest_ids(queues.size());
  if (!reader.rest().empty()) reader(highest_ids);
  if (!reader.ok() || highest_ids.size() != queues.size()) return std::nullopt;
  for (auto highest = highest_ids.begin(); const SavedQueue& saved : queues) {
    const IdRanges held = unpack_ids(saved.held);
    if (!plausible(held)) return std::nullopt;
    inventory.queues[saved.queue].id = saved.id;
    inventory.queues[saved.queue].hold(held);
    inventory.queues[saved.queue].raise_highest(*highest++);
  }
  return inventory;
}

CheckpointCopy read_checkpoint(File* file) {
  if (file == nullptr) return {};
  // The checkpoint must be read from the disk itself. After a kill it may be only in the page cache, and after a failed
  // sync it may never leave the cache.
  file->sync();
  file->drop_cache();
  std::string bytes(file->size(), '\0');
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

}  // namespace

Result<std::optional<Inventory>> Checkpoints::load() {
  std::array<CheckpointCopy, 2> found;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    copies_[copy] = system_.open(path(copy));
    found[copy] = read_checkpoint(copies_[copy].get());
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
  return decode_inventory(found[best].contents);
}

void Checkpoints::save(const Inventory& inventory) {
  const std::string contents = encode_inventory(inventory);
  CheckpointEnvelope envelope{.number = ++number_, .contents = contents};
  envelope.checksum = envelope.expected_checksum();
  const std::string bytes = wire::encode(envelope);
  for (int i = 0; i < 2; ++i) {
    write(expendable_, bytes);
    expendable_ = 1 - expendable_;
  }
}

std::string Checkpoints::path(std::size_t copy) const { return fmt::format("{}/checkpoint-{}", directory_, copy); }

void Checkpoints::write(std::size_t copy, std::string_view bytes) {
  auto& file = copies_[copy];
  if (!file) {
    file = system_.create(path(copy));
    system_.sync_directory(directory_);
  }
  file->write(0, bytes);

  // The file is extended ahead of need, so that a larger checkpoint still fits once the disk is full.
  const std::uint64_t wanted = 2 * bytes.size() + 8192;
  try {
    if (const std::uint64_t size = file->size(); size < wanted) file->write(size, std::string(2 * wanted - size, '\0'));
  } catch (const DiskError& error) {
    log::debug("no room to spare for the next checkpoint: {}", error.what());
  }
  file->sync();
}

}  // namespace warren::cluster
