#include "cluster/placement/placement.hpp"

namespace warren::cluster {
namespace {

auto find_copy(auto& copies, NodeId node, bool forfeited) {
  const auto found = std::ranges::find_if(
      copies, [&](const UncheckedCopy& copy) { return copy.node == node && copy.forfeited == forfeited; });
  return found == copies.end() ? nullptr : &*found;
}

}  // namespace

// If the copy has an id above `known`, all of its surplus above `after` is fetched, not only the ids above `known`. The
// master may have dropped the lower ones as uncommitted. If it held a publisher's later message without the earlier
// one, a resend of the earlier one would look like a duplicate (rule 8).
IdSet UncheckedCopy::wanted_among(const IdSet& surplus) const {
  const MessageId end{before, 0};
  if (surplus.first_after(known).value_or(end) >= end) return {};
  return surplus.between(after.next(), end);
}

const UncheckedCopy* Placement::unchecked_on(NodeId node) const { return find_copy(unchecked, node, false); }
const UncheckedCopy* Placement::forfeited_on(NodeId node) const { return find_copy(unchecked, node, true); }

void Placement::add_unchecked(const UncheckedCopy& copy) {
  UncheckedCopy* earlier = find_copy(unchecked, copy.node, copy.forfeited);
  if (!earlier) return unchecked.push_back(copy);
  earlier->before = std::max(earlier->before, copy.before);
  // The range widens downwards only if `known` fell too. If it did not, `after` is lower only because messages were
  // settled, and fetching those would bring them back.
  if (copy.known >= earlier->known) return;
  earlier->known = copy.known;
  earlier->after = std::min(earlier->after, copy.after);
}

}  // namespace warren::cluster
