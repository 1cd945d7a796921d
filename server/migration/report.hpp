// Says what a migration would move, what would behave differently afterwards, and what Warren lacks.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/metadata.hpp"
#include "server/migration/plan.hpp"
#include "server/migration/selection.hpp"

namespace warren::server::migration {

// It tries the import on a copy of the catalog, and fails as that would. Too slow for an event loop.
Result<Json> report_on(const Survey& survey, const Selection& selection, const Metadata& metadata, const Actor& actor);

}  // namespace warren::server::migration
