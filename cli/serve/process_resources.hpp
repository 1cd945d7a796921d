// What this process uses of its machine or container, as Linux tells it.
#pragma once

#include <memory>

#include "server/stats/resources.hpp"

namespace warren::cli {

std::unique_ptr<server::Resources> make_process_resources();

}  // namespace warren::cli
