#include "cluster/peers/refusal_log.hpp"

#include <doctest/doctest.h>

namespace warren::cluster {
namespace {

using Causes = std::vector<std::string>;

TEST_CASE("a refusal is current while it recurs, and until its peer is let in") {
  const TimePoint start;
  RefusalLog refusals;
  refusals.add("n2", "wrong secret", start);
  refusals.add("n3", "wrong cluster", start);
  refusals.add("n2", "wrong secret", start + 9s);
  CHECK(refusals.current(start + 9s) == Causes{"wrong cluster", "wrong secret"});
  CHECK(refusals.current(start + 15s) == Causes{"wrong secret"});
  refusals.forget("n2");
  CHECK(refusals.current(start + 15s).empty());
}

TEST_CASE("a flood of refusals is bounded, and does not hide later ones") {
  const TimePoint start;
  RefusalLog refusals;
  for (int i = 0; i < 1000; ++i) refusals.add("stranger", std::to_string(i), start);
  CHECK(refusals.current(start).size() == 64);
  refusals.add("n2", "wrong secret", start + 11s);
  CHECK(refusals.current(start + 11s) == Causes{"wrong secret"});
}

}  // namespace
}  // namespace warren::cluster
