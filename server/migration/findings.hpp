// Gathers what is to be said of many objects, so that thousands of them take one sentence.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace warren::server::migration {

class Findings {
 public:
  void add(std::string subject, const std::string& text) {
    Subjects& subjects = by_text_[text];
    if (++subjects.count <= named_at_most) subjects.named.push_back(std::move(subject));
  }

  // Each reads "SUBJECT, SUBJECT and 3 more: TEXT".
  std::vector<std::string> sentences() const {
    std::vector<std::string> all;
    for (const auto& [text, subjects] : by_text_) {
      const std::size_t others = subjects.count - subjects.named.size();
      all.push_back(fmt::format("{}{}: {}", fmt::join(subjects.named, ", "),
                                others > 0 ? fmt::format(" and {} more", others) : "", text));
    }
    return all;
  }

 private:
  static constexpr std::size_t named_at_most = 5;

  struct Subjects {
    std::vector<std::string> named;
    std::size_t count = 0;
  };

  std::map<std::string, Subjects> by_text_;
};

}  // namespace warren::server::migration
