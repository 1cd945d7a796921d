// Suggestions for a mistyped word.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace warren::text {

// The candidate that `word` may be a misspelling of.
std::optional<std::string_view> nearest(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace warren::text
