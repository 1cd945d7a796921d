#include "cli/client/table.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace warren::cli {
namespace {

// A longer cell pushes the rest of its own row aside, and does not widen the others.
constexpr std::size_t widest_column = 80;

nlohmann::json value_at(const nlohmann::json& object, const char* pointer) {
  const nlohmann::json::json_pointer path(pointer);
  return object.contains(path) ? object.at(path) : nlohmann::json();
}

std::string plain_text(const nlohmann::json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (!value.is_array()) return value.dump();
  std::string joined;
  for (const auto& item : value) joined += (joined.empty() ? "" : ",") + plain_text(item);
  return joined;
}

// Among the padding of a table, "pat " would look like "pat".
std::string with_visible_ends(const std::string& cell) {
  return cell.starts_with(' ') || cell.ends_with(' ') ? '"' + cell + '"' : cell;
}

std::size_t characters_in(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string shown(const nlohmann::json& object, const char* pointer) {
  const std::string plain = plain_text(value_at(object, pointer));
  return plain.empty() ? "-" : text::printable(plain);
}

std::string table(const nlohmann::json& rows, const std::vector<Column>& columns) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const Column& column : columns) {
    std::vector<std::string> cells{column.heading};
    std::size_t width = cells.front().size();
    bool numeric = false;
    for (const auto& row : rows) {
      cells.push_back(with_visible_ends(shown(row, column.pointer)));
      if (const std::size_t own = characters_in(cells.back()); own <= widest_column) width = std::max(width, own);
      numeric = numeric || value_at(row, column.pointer).is_number();
    }
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string padding(width - std::min(width, characters_in(cells[i])), ' ');
      lines[i] += (numeric ? padding + cells[i] : cells[i] + padding) + "  ";
    }
  }
  std::string out;
  for (const std::string& line : lines) out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return out;
}

}  // namespace warren::cli
