#include "web/cautions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "server/catalog/padded_names.hpp"

namespace warren::web {
namespace {

constexpr std::string_view caution_prefix = "299 - \"";

}  // namespace

void add_caution(HttpResponse& response, std::string_view caution) {
  response.headers.emplace_back("Warning", fmt::format("{}{}\"", caution_prefix, caution));
}

std::vector<std::string> cautions_in(const HttpResponse& response) {
  std::vector<std::string> cautions;
  for (const auto& [name, value] : response.headers) {
    if (text::lower_case(name) != "warning" || !value.starts_with(caution_prefix)) continue;
    cautions.push_back(value.substr(caution_prefix.size(), value.rfind('"') - caution_prefix.size()));
  }
  return cautions;
}

Reply noting_padded_names(const Request& request, const Reply& reply) {
  if (std::ranges::none_of(request.path, [](const auto& part) { return server::is_padded(part.second); })) return reply;
  return Reply([reply](HttpResponse response) {
    if (response.status == 201) add_caution(response, server::padded_name_caution);
    reply.send(std::move(response));
  });
}

}  // namespace warren::web
