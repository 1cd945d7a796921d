// RabbitMQ's patterns are PCRE's, and Warren's are PCRE2's, which refuses a few things that its forerunner took
// literally. Pattern::compile() accepts both.
#pragma once

#include <string>
#include <string_view>

namespace warren {

// Spells for PCRE2 what only PCRE accepts: the hyphen in [\w-.], which cannot make a range, and an escape without a
// meaning, such as \y.
std::string in_pcre2_spelling(std::string_view pattern);

// Whether PCRE2 accepts the pattern as it is written.
bool is_pcre2_pattern(std::string_view pattern);

}  // namespace warren
