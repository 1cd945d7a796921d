// How the runs of `warren recover` on several stopped nodes check each other, through words that the operator carries
// from one to the next. Each survivor states where its log ends, so that only the one that knows the most is recovered.
// That one answers with a code, so that no survivor forgets its log unless it is expected.
#pragma once

#include <string>
#include <vector>

#include "cluster/consensus/membership/recovery.hpp"
#include "server/catalog/catalog.hpp"

namespace warren::cli {

// "n2@5.120": its name, and the term and index of the last entry of its log.
std::string survivor_label(const cluster::Survivor& survivor);

// The members that these labels name. Throws a Failure if one is no other member, or knows more than `self`. One that
// is displaced already has no `node`, since its messages wait for it in any case.
std::vector<cluster::Survivor> other_survivors(const std::vector<std::string>& labels, const cluster::Survivor& self,
                                               const server::Catalog& catalog);

std::string rejoin_code(const cluster::Survivor& survivor);

}  // namespace warren::cli
