#include "cli/offline/survivors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cluster/storage/files/records.hpp"

namespace warren::cli {
namespace {

std::optional<cluster::LogPosition> parse_log_position(std::string_view words) {
  const char* const end = words.data() + words.size();
  std::uint64_t term = 0;
  std::uint64_t index = 0;
  const auto [dot, bad_term] = std::from_chars(words.data(), end, term);
  if (bad_term != std::errc{} || dot == end || *dot != '.') return std::nullopt;
  const auto [rest, bad_index] = std::from_chars(dot + 1, end, index);
  if (bad_index != std::errc{} || rest != end) return std::nullopt;
  return cluster::LogPosition{cluster::Term(term), index};
}

cluster::Survivor survivor_from(const std::string& label, const cluster::Survivor& self,
                                const server::Catalog& catalog) {
  const std::size_t at = label.rfind('@');
  const std::string name = label.substr(0, at);
  const auto log_end = at == std::string::npos ? std::nullopt : parse_log_position(label.substr(at + 1));
  if (!log_end) {
    throw Failure(
        fmt::format("--survivor {}: run 'warren recover' on that node, and copy the NAME@TERM.ENTRY that it prints",
                    text::printable(label)));
  }
  if (*log_end > self.log_end) {
    throw Failure(
        fmt::format("{0} knows of later changes than {1}, so recovering {1} could lose messages. Recover {0} "
                    "instead, with --survivor {2}",
                    text::printable(name), self.name, survivor_label(self)));
  }
  cluster::Survivor survivor{.name = name, .log_end = *log_end};
  const auto member = std::ranges::find(catalog.members, name, &cluster::Member::name);
  if (member != catalog.members.end() && member->id != self.node) {
    survivor.node = member->id;
  } else if (std::ranges::count(catalog.displaced, name + ".old", &cluster::Member::name) == 0) {
    throw Failure(fmt::format("--survivor: {} is not one of the other members", text::printable(name)));
  }
  return survivor;
}

}  // namespace

std::string survivor_label(const cluster::Survivor& survivor) {
  return fmt::format("{}@{}.{}", survivor.name, survivor.log_end.term.value(), survivor.log_end.index);
}

std::vector<cluster::Survivor> other_survivors(const std::vector<std::string>& labels, const cluster::Survivor& self,
                                               const server::Catalog& catalog) {
  std::vector<cluster::Survivor> survivors;
  survivors.reserve(labels.size());
  for (const std::string& label : labels) survivors.push_back(survivor_from(label, self, catalog));
  return survivors;
}

std::string rejoin_code(const cluster::Survivor& survivor) {
  return fmt::format("{:08x}", static_cast<std::uint32_t>(cluster::checksum_of(survivor_label(survivor))));
}

}  // namespace warren::cli
