// Chooses which of the old broker's definitions a start imports. It only adds: what Warren has stays as it is, so the
// import cannot change an administrator's password. And it copies nothing twice, so a repeat does not bring back what
// was deleted here meanwhile.
#pragma once

#include <string>
#include <vector>

#include "server/catalog/catalog.hpp"
#include "server/migration/fields.hpp"

namespace warren::server::migration {

struct Selection {
  std::string file;                // To import.
  std::string ledger;              // To store afterwards: digests of the name and the content of each object seen.
  std::vector<std::string> notes;  // What is not copied, and why.
};

Selection select_definitions(const Json& definitions, const Catalog& catalog);

}  // namespace warren::server::migration
