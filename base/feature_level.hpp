// A feature level names everything that nodes may store and send: commands, frames, fields and files. The cluster
// agrees on one level through Raft, and raises it only when every member understands the next. docs/formats.md says
// what each level added.
#pragma once

#include <cstdint>

#include "base/tagged.hpp"

namespace warren {

using FeatureLevel = Tagged<struct FeatureLevelTag, std::uint16_t>;

inline constexpr FeatureLevel level_1{1};  // Release 0.1.
inline constexpr FeatureLevel level_2{2};  // Release 0.2.

inline constexpr FeatureLevel highest_level = level_2;

}  // namespace warren
