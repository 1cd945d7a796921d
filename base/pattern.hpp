// A user's Perl-style regular expression, with a bound on the work of each match. Copies are cheap and any thread
// may match.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace warren {

class Pattern {
 public:
  enum class Case { Sensitive, Ignored };

  Pattern() = default;  // Matches nothing.
  static Result<Pattern> compile(std::string_view text, Case letter_case = Case::Sensitive);

  // For a pattern that the cluster has accepted. If this node's library cannot compile it, it matches nothing.
  static Pattern accepted(std::string_view text);
  bool usable() const;

  // The text of a pattern that matches these very characters.
  static std::string literal(std::string_view characters);

  // The version of the library that compiles and matches, such as "10.42 2022-12-11".
  static std::string library_version();

  // Unanchored. A match that runs past the bound counts as none.
  bool matches(std::string_view subject) const;
  std::string_view text() const;

  // What every subject that matches begins with, as far as that is plain to see.
  std::string_view prefix() const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace warren
