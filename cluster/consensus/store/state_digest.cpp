#include "cluster/consensus/store/state_digest.hpp"

#include <xxhash.h>

#include <utility>

namespace warren::cluster {
namespace {

// Members compare these, so this function is part of the format.
std::uint64_t hash_cells(std::span<const Cell> cells, std::uint64_t hash) {
  for (const Cell& cell : cells) {
    const auto* text = std::get_if<std::string>(&cell);
    hash = text ? XXH3_64bits_withSeed(text->data(), text->size(), hash)
                : XXH3_64bits_withSeed(&std::get<std::int64_t>(cell), sizeof(std::int64_t), ~hash);
  }
  return hash;
}

}  // namespace

void StateDigest::put(std::size_t table, const Row& row, std::size_t key_columns) {
  const std::uint64_t key = hash_cells(std::span(row).first(key_columns), table);
  const std::uint64_t hash = hash_cells(std::span(row).subspan(key_columns), key);
  sum_ += hash - std::exchange(rows_[key], hash);
}

void StateDigest::erase(std::size_t table, const Row& key) {
  const auto found = rows_.find(hash_cells(key, table));
  if (found == rows_.end()) return;
  sum_ -= found->second;
  rows_.erase(found);
}

}  // namespace warren::cluster
