// Exporting and importing definitions.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/text.hpp"
#include "server/access/authenticator.hpp"
#include "server/definitions/export.hpp"
#include "server/definitions/import.hpp"
#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/api/routes.hpp"
#include "web/cautions.hpp"

namespace warren::web {
namespace {

// Of a header such as: form-data; name="file"; filename="definitions.json"
std::string_view header_parameter(std::string_view header, std::string_view name) {
  while (!header.empty()) {
    const std::size_t end = std::min(header.find_first_of(";\r"), header.size());
    const std::string_view item = text::trim(header.substr(0, end));
    header.remove_prefix(std::min(end + 1, header.size()));
    if (text::lower_case(item.substr(0, name.size() + 1)) != std::string(name) + "=") continue;
    const std::string_view value = item.substr(name.size() + 1);
    return value.size() >= 2 && value.front() == '"' ? value.substr(1, value.size() - 2) : value;
  }
  return {};
}

// The body itself, or the field "file" of a form (RFC 7578). Beast has no parser for forms, and a MIME library would be
// a large dependency for one field.
Result<std::string_view> uploaded_file(const HttpRequest& http) {
  const std::string_view type = http.header("content-type");
  const std::string_view body = http.body;
  if (!text::lower_case(type).starts_with("multipart/form-data")) return body;

  const std::string delimiter = fmt::format("\r\n--{}", header_parameter(type, "boundary"));
  // The first delimiter need not follow a line break.
  for (std::size_t start = body.find(delimiter.substr(2)); start != std::string_view::npos;) {
    const std::size_t end = body.find(delimiter, start + 1);
    const std::string_view part = body.substr(start, end - start);
    const std::size_t gap = part.find("\r\n\r\n");
    const bool whole = end != std::string_view::npos && gap != std::string_view::npos;
    if (whole && header_parameter(part.substr(0, gap), "name") == "file") return part.substr(gap + 4);
    start = end;
  }
  return Error{ErrorCode::Invalid, "The form has no field named 'file'."};
}

Result<> get_definitions(Context& context, const Request& request, Reply reply) {
  server::Catalog catalog = context.node.metadata().snapshot();
  const std::optional<std::string> vhost = request.find("vhost");
  if (vhost && !catalog.vhost(*vhost)) return not_found();
  const auto file = std::make_shared<server::DefinitionsExport>(std::move(catalog), vhost);
  reply.send(streamed_response("application/json", [file](std::string& out) { return file->write_next(out); }));
  return {};
}

// Taking a misspelt value for "false" would import for real.
Result<bool> asks_for_dry_run(const Request& request) {
  if (!request.query.contains("dry_run")) return false;
  const std::string value = text::lower_case(request.option("dry_run"));
  if (value == "true" || value == "false") return value == "true";
  return Error{ErrorCode::Invalid, "'dry_run' must be true or false."};
}

HttpResponse import_response(const server::ImportReport& report, bool with_summary) {
  Json body = {{"warnings", report.warnings}};
  if (with_summary) body["counts"] = report.counts;
  if (with_summary && report.vhost_assumed) body["vhost_assumed"] = true;
  HttpResponse response = with_summary || !report.warnings.empty() ? json_response(body) : HttpResponse{.status = 204};
  for (const std::string& caution : report.cautions) add_caution(response, caution);
  return response;
}

Result<> post_definitions(Context& context, const Request& request, Reply reply) {
  const auto file = uploaded_file(request.http);
  const auto dry_run = asks_for_dry_run(request);
  WARREN_TRY(file);
  WARREN_TRY(dry_run);
  const auto hash = [&node = context.node, &home = context.executor](std::string password, auto done) {
    node.authenticator().hash(std::move(password), home, std::move(done));
  };
  const auto answer = [reply, summary = request.flag("summary")](const Result<server::ImportReport>& report) {
    report ? reply.send(import_response(*report, summary)) : reply.fail(report.error());
  };
  server::import_definitions(context.node.metadata(), std::string(*file),
                             {request.find("vhost"), request.caller.actor(), *dry_run, hash},
                             {context.executor, context.node.imports()}, answer);
  return {};
}

constexpr std::string_view definitions_example = R"({"queues":[{"vhost":"/","name":"orders","durable":true}]})";

constexpr std::array definition_table = {
    Route{Method::Get, "/api/definitions", Access::Administrator, get_definitions,
          "Export everything but the messages"},
    Route{Method::Get, "/api/definitions/{vhost}", Access::Administrator, get_definitions, "Export one vhost"},
    Route{Method::Post, "/api/definitions", Access::Administrator, post_definitions,
          "Import a file, all or nothing: 204, or 200 with warnings", "dry_run summary", definitions_example},
    Route{Method::Post, "/api/definitions/{vhost}", Access::Administrator, post_definitions,
          "Import a file into one vhost", "dry_run summary", definitions_example},
};

}  // namespace

Routes definition_routes() { return definition_table; }

}  // namespace warren::web
