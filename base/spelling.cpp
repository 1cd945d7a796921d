#include "base/spelling.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace warren::text {
namespace {

// Insertions, deletions, replacements and swaps of neighbours count one each.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const auto two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest(std::string_view word, const std::vector<std::string_view>& candidates,
                                        std::size_t most_edits) {
  constexpr std::size_t longest_word = 255;
  if (word.size() > longest_word) return std::nullopt;

  const std::string lowered = lower_case(word);
  std::optional<std::string_view> best;
  std::size_t best_distance = std::min(std::max<std::size_t>(word.size() / 2, 2), most_edits) + 1;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(lowered, lower_case(candidate));
    if (distance >= best_distance) continue;
    best = candidate;
    best_distance = distance;
  }
  return best;
}

}  // namespace warren::text
