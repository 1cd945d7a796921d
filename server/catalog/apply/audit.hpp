// What the audit trail says of each command.
#pragma once

#include <vector>

#include "server/catalog/actor.hpp"
#include "server/catalog/catalog.hpp"

namespace warren::server {

struct AuditEntry {
  Event event;
  bool routine = false;  // Applications do this all day, so a burst of it is only counted.
};

// The events that the command should leave if it succeeds. Ask before it is applied, while the catalog still holds what
// it replaces. A command that changes nothing leaves none, and a batch leaves only those of its steps.
std::vector<AuditEntry> audit(const Catalog& catalog, const Command& command, const AuditNote& note);

// Whether the queue was declared to last only as long as a client needs it.
bool is_temporary(const Queue& queue);

}  // namespace warren::server
