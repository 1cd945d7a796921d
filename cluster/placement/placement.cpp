#include "cluster/placement/placement.hpp"

namespace warren::cluster {
namespace {

auto find_copy(auto& copies, NodeId node, bool forfeited) {
  const auto found = std::ranges::find_if(
      copies, [&](const UncheckedCopy& copy) { return copy.node == node && copy.forfeited == forfeited; });
  return found == copies.end() ? nullptr : &*found;
}

}  // namespace

// It takes the ids up to `known` too, since some may have been cut from the master as uncommitted. To have a
// publisher's later message without its earlier one would pass the earlier one off as a repeat (rule 8).
IdSet UncheckedCopy::wanted_among(const IdSet& surplus) const {
  const MessageId end{before, 0};
  if (surplus.first_after(known).value_or(end) >= end) return {};
  return IdSet(surplus.ranges_between(after.next(), end));
}

const UncheckedCopy* Placement::unchecked_on(NodeId node) const { return find_copy(unchecked, node, false); }
const UncheckedCopy* Placement::forfeited_on(NodeId node) const { return find_copy(unchecked, node, true); }

void Placement::add_unchecked(const UncheckedCopy& copy) {
  UncheckedCopy* earlier = find_copy(unchecked, copy.node, copy.forfeited);
  if (!earlier) return unchecked.push_back(copy);
  earlier->before = std::max(earlier->before, copy.before);
  // Otherwise `after` has only fallen because messages were settled, and they should not come back.
  if (copy.known >= earlier->known) return;
  earlier->known = copy.known;
  earlier->after = std::min(earlier->after, copy.after);
}

}  // namespace warren::cluster
