// Suggestions for a mistyped word.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace warren::text {

// The candidate that `word` may be a misspelling of. Give `most_edits` where the word may well be meant as it is.
std::optional<std::string_view> nearest(std::string_view word, const std::vector<std::string_view>& candidates,
                                        std::size_t most_edits = SIZE_MAX);

}  // namespace warren::text
