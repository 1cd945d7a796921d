#include "web/list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "base/pattern.hpp"
#include "base/text.hpp"

namespace warren::web {
namespace {

constexpr std::int64_t default_page_size = 100;
constexpr std::int64_t max_page_size = 500;
constexpr std::int64_t max_page = 1'000'000'000;

using Indices = std::vector<std::size_t>;

void copy_column(const Json& from, std::string_view column, Json& to) {
  const std::size_t dot = column.find('.');
  const auto found = from.find(column.substr(0, dot));
  if (found == from.end()) return;
  if (dot == std::string_view::npos) {
    to[found.key()] = *found;
  } else if (found->is_object()) {
    copy_column(*found, column.substr(dot + 1), *to.emplace(found.key(), Json::object()).first);
  }
}

std::string describe(const Json& item, const std::vector<std::string>& columns) {
  if (columns.empty() || !item.is_object()) return to_text(item);
  Json kept = Json::object();
  for (const std::string& column : columns) copy_column(item, column, kept);
  return to_text(kept);
}

// Item by item, so that a long list is never in memory as a tree.
BodySource list_source(const Request& request, const LazyList& list, Indices indices) {
  constexpr std::size_t items_per_piece = 100;
  return [item = list.item, columns = text::split_words(request.option("columns"), ','), indices = std::move(indices),
          next = std::size_t{0}](std::string& out) mutable {
    if (next == 0) out += '[';
    for (const std::size_t end = std::min(indices.size(), next + items_per_piece); next < end; ++next) {
      if (next > 0) out += ',';
      out += describe(item(indices[next]), columns);
    }
    if (next == indices.size()) out += ']';
    return next < indices.size();
  };
}

std::string describe(const Request& request, const LazyList& list, std::span<const std::size_t> indices) {
  const BodySource source = list_source(request, list, {indices.begin(), indices.end()});
  std::string text;
  for (bool more = true; more;) more = source(text);
  return text;
}

Result<> filter_by_name(const Request& request, const LazyList& list, Indices& indices) {
  const std::string_view wanted = request.option("name");
  if (wanted.empty()) return {};
  if (request.flag("use_regex")) {
    const auto pattern = Pattern::compile(wanted, Pattern::Case::Ignored);
    WARREN_TRY(pattern);
    std::erase_if(indices, [&](std::size_t index) { return !pattern->matches(list.name(index)); });
  } else {
    const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
    std::erase_if(indices,
                  [&](std::size_t index) { return std::ranges::search(list.name(index), wanted, same).empty(); });
  }
  return {};
}

Json sort_key(const LazyList& list, std::size_t index, std::string_view field) {
  if (list.field) return list.field(index, field);
  const Json item = list.item(index);
  const Json* value = find_nested(item, field);
  return value ? *value : Json();
}

void sort_indices(const Request& request, const LazyList& list, Indices& indices) {
  constexpr std::size_t max_sort_fields = 4;
  auto fields = text::split_words(request.option("sort"), ',');
  fields.resize(std::min(fields.size(), max_sort_fields));

  if (!fields.empty()) {
    std::vector<std::vector<Json>> keys(fields.size(), std::vector<Json>(list.size));
    for (std::size_t field = 0; field < fields.size(); ++field) {
      for (const std::size_t index : indices) keys[field][index] = sort_key(list, index, fields[field]);
    }
    std::ranges::sort(indices, [&](std::size_t a, std::size_t b) {
      for (const std::vector<Json>& column : keys) {
        if (column[a] != column[b]) return column[a] < column[b];
      }
      return a < b;
    });
  }
  if (request.flag("sort_reverse")) std::ranges::reverse(indices);
}

void send_json_text(const Reply& reply, std::string text) {
  reply.send({.headers = {{"Content-Type", "application/json"}}, .body = std::move(text)});
}

Result<> send_page(const Request& request, const Reply& reply, const LazyList& list, const Indices& indices) {
  const auto page = request.number("page", 1, 1, max_page);
  const auto page_size = request.number("page_size", default_page_size, 1, max_page_size);
  WARREN_TRY(page);
  WARREN_TRY(page_size);
  const auto size = static_cast<std::size_t>(*page_size);
  const std::size_t first = static_cast<std::size_t>(*page - 1) * size;
  const std::size_t page_count = (indices.size() + size - 1) / size;
  if (first > 0 && first >= indices.size()) {
    const std::string reason = fmt::format("There is no page {}: the list has {}.", *page, page_count);
    reply.json({{"error", "page_out_of_range"}, {"reason", reason}}, 400);
    return {};
  }
  const auto shown = std::span(indices).subspan(first, std::min(size, indices.size() - first));
  std::string text = fmt::format(
      R"({{"filtered_count":{},"item_count":{},"items":{},"page":{},"page_count":{},"page_size":{},"total_count":{}}})",
      indices.size(), shown.size(), describe(request, list, shown), *page, page_count, size, list.size);
  send_json_text(reply, std::move(text));
  return {};
}

}  // namespace

const Json* find_nested(const Json& item, std::string_view field) {
  const Json* value = &item;
  for (const std::string_view name : text::split(field, '.')) {
    const auto found = value->find(name);
    if (found == value->end()) return nullptr;
    value = &*found;
  }
  return value;
}

Result<> reply_with_list(const Request& request, const Reply& reply, const LazyList& list) {
  const bool paged = !request.option("page").empty();
  Indices indices(list.size);
  std::iota(indices.begin(), indices.end(), 0);
  if (list.keep) std::erase_if(indices, [&](std::size_t index) { return !list.keep(index); });
  if (paged) WARREN_TRY(filter_by_name(request, list, indices));
  sort_indices(request, list, indices);

  if (paged) return send_page(request, reply, list, indices);
  if (list.streamed) {
    reply.send(streamed_response("application/json", list_source(request, list, std::move(indices))));
  } else {
    send_json_text(reply, describe(request, list, indices));
  }
  return {};
}

Result<> reply_with_list(const Request& request, const Reply& reply, const Json& array) {
  const auto name = [&](std::size_t index) -> std::string_view {
    const Json* value = find_nested(array[index], "name");
    return value && value->is_string() ? std::string_view(value->get_ref<const std::string&>()) : "";
  };
  const auto item = [&](std::size_t index) { return array[index]; };
  return reply_with_list(request, reply, LazyList{.size = array.size(), .name = name, .item = item});
}

Result<> reply_with_item(const Request& request, const Reply& reply, const Json& item) {
  send_json_text(reply, describe(item, text::split_words(request.option("columns"), ',')));
  return {};
}

}  // namespace warren::web
