#include "web/api/entity_tags.hpp"

#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace warren::web {
namespace {

// A weak tag counts as its strong one, because a proxy that compresses an answer weakens its tag on the way.
std::vector<std::string> tags_in(const HttpRequest& http, std::string_view header) {
  std::vector<std::string> tags;
  for (const auto& [name, value] : http.headers) {
    if (name != header) continue;
    for (std::string tag : text::split_words(value, ',')) {
      if (tag.starts_with("W/")) tag.erase(0, 2);
      std::erase(tag, '"');
      tags.push_back(std::move(tag));
    }
  }
  return tags;
}

}  // namespace

server::Precondition precondition_of(const Request& request) {
  return {tags_in(request.http, "if-match"), tags_in(request.http, "if-none-match")};
}

HttpResponse precondition_failed(const Error& error) {
  return json_response({{"error", "precondition_failed"}, {"reason", error.message}}, 412);
}

Reply with_tag(const Reply& reply, const std::string& tag) {
  // A handler that returns an error drops this reply unanswered, and the router then sends that error.
  return Reply([reply, tag](HttpResponse response) {
    if (response.status != 200) return;
    response.headers.emplace_back("ETag", '"' + tag + '"');
    reply.send(std::move(response));
  });
}

}  // namespace warren::web
