// Message ids on their way to a file or a peer. A range takes 20 bytes there, which is little for a dense backlog and
// far too much for one with millions of holes. So from level 2 scattered ids go as a bitmap, at about one bit each.
#pragma once

#include <optional>
#include <utility>

#include "base/feature_level.hpp"
#include "cluster/storage/id_set.hpp"
#include "cluster/storage/store_options.hpp"

namespace warren::cluster {

// How a list may be stored and sent at the moment.
struct IdListFormat {
  FeatureLevel level = level_1;
  IdListLimits limits;

  bool has_bitmaps() const { return level >= feature::id_bitmaps; }
};

// It stands for the ids of both its parts.
struct IdList {
  IdRanges ranges;
  IdSet bitmap;

  IdList() = default;
  IdList(IdRanges ids) : ranges(std::move(ids)) {}
  IdList(IdSet ids) : bitmap(std::move(ids)) {}

  void add(IdRange ids);
  void add(const IdList& other);

  // Moves ids to the part that suits them and that the level allows. Call it before the list is encoded.
  void fit(const IdListFormat& format);

  bool empty() const { return ranges.empty() && bitmap.empty(); }

  // Whether it has only a small part of the ids between its lowest and its highest.
  bool sparse() const;

  // Nothing unless the ranges are plausible().
  std::optional<IdSet> as_set() const;
  void erase_from(IdSet& ids) const;

  void fields(auto& visit) {
    visit(ranges);
    visit.added(level_2, "bitmap", bitmap);
  }
};

}  // namespace warren::cluster
