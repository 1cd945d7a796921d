// A name may begin or end with blanks, or be nothing else, as in RabbitMQ. That is seldom meant, so people are told.
#pragma once

#include <string_view>

#include "base/text.hpp"

namespace warren::server {

inline bool is_padded(std::string_view name) { return text::trim(name).size() != name.size(); }

inline constexpr std::string_view padded_name_caution =
    "a name begins or ends with a blank, which is part of it and easy to overlook";

}  // namespace warren::server
