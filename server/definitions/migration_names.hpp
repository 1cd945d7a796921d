// The names that a migration from another broker keeps for what it makes. See server/migration/record.hpp.
#pragma once

#include <string_view>

namespace warren::server {

inline constexpr std::string_view migration_prefix = "warren-migration";

// Whether a user, a shovel or a global parameter is a migration's. Its parameters hold logins to the old broker, and a
// second cluster that ran them would take that broker's messages too. So no export or backup has them.
inline bool is_migration_name(std::string_view name) { return name.starts_with(migration_prefix); }

}  // namespace warren::server
