// The rule that somebody can always administer the cluster.
#pragma once

#include <span>
#include <string_view>

#include "base/result.hpp"
#include "server/catalog/catalog.hpp"

namespace warren::server {

// The AuditNote::reason of the one change that is exempt from the rule. Whoever gives a node its definitions file has
// the node's files too, and so can make an administrator with 'warren reset-password'.
inline constexpr std::string_view start_up_import_reason = "in the import at start-up";

// Whether the user has the administrator tag, and a password to log in with.
bool can_administer(const User& user);

// PreconditionFailed if some user can administer now and none could afterwards. Only the end counts, so one batch may
// demote the last administrator and then name another.
Result<> check_keeps_administrator(const Catalog& catalog, const Command& command);
Result<> check_keeps_administrator(const Catalog& catalog, std::span<const Step> steps);

}  // namespace warren::server
