#include "web/console_files.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "web/console_assets.hpp"

namespace warren::web {

std::optional<HttpResponse> console_file(const HttpRequest& request) {
  const ConsoleAsset* asset = find_console_asset(text::split(request.target, '?').front());
  if (!asset) return std::nullopt;
  if (request.method != "GET" && request.method != "HEAD") return HttpResponse{405, {{"Allow", "GET, HEAD"}}, {}};

  HttpResponse response{.headers = {{"Content-Type", std::string(asset->content_type)},
                                    {"ETag", std::string(asset->etag)},
                                    {"Cache-Control", "no-cache"},
                                    {"Vary", "Accept-Encoding"}}};
  if (request.header("if-none-match") == asset->etag) {
    response.status = 304;
  } else if (std::ranges::count(text::split_words(request.header("accept-encoding"), ','), "gzip") > 0) {
    response.headers.emplace_back("Content-Encoding", "gzip");
    response.body = asset->gzipped;
  } else {
    response.body = asset->bytes;
  }
  return response;
}

}  // namespace warren::web
