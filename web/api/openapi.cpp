// The OpenAPI document, made from the route table.
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "web/api/routes.hpp"
#include "web/authorisation.hpp"
#include "web/context.hpp"

namespace warren::web {
namespace {

Json describe_parameters(const Route& route) {
  Json parameters = Json::array();
  const auto add = [&](std::string_view name, std::string_view place) {
    parameters.push_back(
        {{"name", name}, {"in", place}, {"required", place == "path"}, {"schema", {{"type", "string"}}}});
  };
  for (const std::string_view part : text::split(route.path, '/')) {
    if (part.starts_with('{')) add(part.substr(1, part.size() - 2), "path");
  }
  for (const std::string& option : text::split_words(route.options, ' ')) add(option, "query");
  return parameters;
}

Json describe_operation(const Route& route) {
  const auto parts = text::split_words(route.path, '/');
  Json operation = {{"summary", route.summary},
                    {"tags", {parts.at(parts.front() == "api" ? 1 : 0)}},
                    {"x-access", name_of(route.access)},
                    {"parameters", describe_parameters(route)}};
  operation["responses"]["2XX"]["description"] = "Done";
  operation["responses"]["default"]["$ref"] = "#/components/responses/Error";
  if (route.access == Access::Anyone) operation["security"] = Json::array();
  if (!route.example.empty()) {
    operation["requestBody"]["content"]["application/json"] = {{"schema", {{"type", "object"}}},
                                                               {"example", Json::parse(route.example)}};
  }
  return operation;
}

constexpr std::string_view openapi_frame = R"({
  "openapi": "3.0.3",
  "info": {"title": "Warren management API"},
  "security": [{"basic": []}, {"cookie": []}],
  "components": {
    "securitySchemes": {
      "basic": {"type": "http", "scheme": "basic"},
      "cookie": {"type": "apiKey", "in": "cookie", "name": "warren_session"}
    },
    "responses": {"Error": {
      "description": "400 invalid input, 401 a bad login or a missing right, 404 no such object, 503 unavailable",
      "content": {"application/json": {"schema": {
        "type": "object",
        "properties": {"error": {"type": "string"}, "reason": {"type": "string"}}
      }}}
    }}
  }
})";

Result<> show_openapi(Context& context, const Request& /*request*/, Reply reply) {
  Json document = Json::parse(openapi_frame);
  document["info"]["version"] = WARREN_VERSION;
  for (const Route& route : context.routes) {
    document["paths"][std::string(route.path)][text::lower_case(name_of(route.method))] = describe_operation(route);
  }
  reply.json(document);
  return {};
}

constexpr std::array openapi_table = {
    Route{Method::Get, "/api/openapi.json", Access::Management, show_openapi, "Describe this API in OpenAPI 3"},
};

}  // namespace

Routes openapi_routes() { return openapi_table; }

}  // namespace warren::web
