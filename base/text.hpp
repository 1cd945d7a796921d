// Text that people wrote or will read. Any thread may call these.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace warren::text {

bool is_utf8(std::string_view bytes);
std::size_t valid_prefix_length(std::string_view bytes);

// Puts U+FFFD in place of each byte that is not part of a valid sequence.
std::string repair_utf8(std::string_view bytes);

// Safe for one line of a log or a terminal: control characters and invalid bytes become \n, \x1b and the like.
std::string printable(std::string_view bytes);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);  // Of ASCII letters only.

// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

// Without the spaces around each, and without empty ones.
std::vector<std::string> split_words(std::string_view text, char separator);

}  // namespace warren::text
