// Says what any changing request would do. The request is authorised and handled as usual, but by a stand-in for the
// node, whose catalog is then compared with the real one.
#include <fmt/core.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/encodings.hpp"
#include "server/stats/statistics.hpp"
#include "web/api/handling.hpp"
#include "web/api/preview/consequences.hpp"
#include "web/api/preview/move_survey.hpp"
#include "web/api/preview/stand_in_node.hpp"
#include "web/api/routes.hpp"
#include "web/authorisation.hpp"
#include "web/cautions.hpp"
#include "web/login_cookies.hpp"
#include "web/router.hpp"
#include "web/url.hpp"

namespace warren::web {
namespace {

constexpr std::string_view preview_path = "/api/preview";

// All that a previewed request can touch. Its Reply keeps this alive for as long as the handler has work left.
struct Sandbox {
  explicit Sandbox(const Context& real)
      : node(real.node), cookies(real.cookies), context{node, real.executor, cookies, real.routes} {
    context.rehearsal = &node.rehearsal();
  }

  StandInNode node;
  LoginCookies cookies;
  Context context;
};

struct PreviewedRequest {
  const Route* route = nullptr;
  Request request;
};

// A string stands for the body's own text, so that a file need not be strict JSON to be previewed.
Result<std::string> read_previewed_body(const Json& fields) {
  const auto encoding = text_field(fields, "body_encoding", "string");
  WARREN_TRY(encoding);
  if (*encoding != "string" && *encoding != "base64") {
    return Error{ErrorCode::Invalid, "'body_encoding' must be string or base64."};
  }
  const auto body = fields.find("body");
  if (body == fields.end() || body->is_null()) return std::string();
  if (*encoding == "string") return body->is_string() ? body->get<std::string>() : to_text(*body);
  if (auto bytes = body->is_string() ? text::from_base64(body->get_ref<const std::string&>()) : std::nullopt) {
    return *std::move(bytes);
  }
  return Error{ErrorCode::Invalid, "'body' is not valid base64."};
}

// It comes from the same caller, with the same headers.
Result<PreviewedRequest> read_previewed(const Context& context, const Request& outer) {
  const auto fields = outer.json();
  WARREN_TRY(fields);
  const auto method = text_field(*fields, "method");
  const auto path = text_field(*fields, "path");
  auto body = read_previewed_body(*fields);
  WARREN_TRY(method);
  WARREN_TRY(path);
  WARREN_TRY(body);
  if (*method != "PUT" && *method != "POST" && *method != "DELETE") {
    return Error{ErrorCode::Invalid, "'method' must be PUT, POST or DELETE."};
  }
  if (!path->starts_with("/api/")) return Error{ErrorCode::Invalid, "'path' must begin with /api/."};

  auto target = parse_target(*path);
  WARREN_TRY(target);
  RouteMatch match = find_route(context.routes, *method, target->segments);
  if (!match.route) return Error{ErrorCode::Invalid, fmt::format("There is no route {} {}.", *method, *path)};
  if (match.route->path == preview_path)
    return Error{ErrorCode::Invalid, "A preview changes nothing, so it has no preview."};
  // Such a request brings a credential of its own, and to try that would be to use it.
  if (match.route->access == Access::Anyone) {
    return Error{ErrorCode::Invalid, "Logging in, logging out and resetting a password have no preview."};
  }
  HttpRequest http{*method, *path, outer.http.headers, *std::move(body), outer.http.peer};
  return PreviewedRequest{match.route,
                          {std::move(http), std::move(match.values), std::move(target->query), outer.caller}};
}

Json body_of(const HttpResponse& response) {
  Json body = Json::parse(response.body, nullptr, false);
  return body.is_discarded() ? Json() : body;
}

// The mark tells a request's 404 from that of an earlier release, which has no previews.
void pass_refusal_on(const HttpResponse& response, const Reply& reply) {
  Json body = body_of(response);
  body["refused"] = true;
  reply.json(body, response.status);
}

// Gathers what the rules need to know beyond the catalog and the statistics, and then applies them.
void report_consequences(Context& context, const std::shared_ptr<Sandbox>& sandbox, const Caller& caller,
                         server::Circumstances circumstances, const HttpResponse& response, const Reply& reply) {
  server::Rehearsal& rehearsal = sandbox->node.rehearsal();
  const auto known = std::make_shared<server::Circumstances>(std::move(circumstances));
  const auto conclude = [sandbox, known, response, reply] {
    Json answer = describe_consequences(sandbox->node.rehearsal().conclude(*known).consequences);
    answer["status"] = response.status;
    answer["response"] = body_of(response);
    answer["cautions"] = cautions_in(response);
    reply.json(answer);
  };
  if (const server::MoveJobPtr job = rehearsal.started_move()) {
    survey_move(context, caller, job, [known, conclude](server::MoveSurvey survey) {
      known->move = std::move(survey);
      conclude();
    });
  } else if (rehearsal.concerns_clients()) {
    context.node.statistics().clients().list(
        {}, context.lifetime.guard([known, conclude](server::ClientSnapshotPtr clients) {
          known->clients = std::move(clients);
          conclude();
        }));
  } else {
    conclude();
  }
}

Result<> preview_request(Context& context, const Request& outer, const Reply& reply) {
  const auto previewed = read_previewed(context, outer);
  WARREN_TRY(previewed);
  const auto& [route, request] = *previewed;
  if (const Result<> allowed = authorise(*context.node.metadata().read(), *route, request); !allowed) {
    pass_refusal_on(error_response(allowed.error()), reply);
    return {};
  }

  const auto sandbox = std::make_shared<Sandbox>(context);
  const auto on_answer = [&context, sandbox, caller = request.caller,
                          circumstances = circumstances_of(context, request), reply](const HttpResponse& response) {
    if (response.status >= 400) return pass_refusal_on(response, reply);
    report_consequences(context, sandbox, caller, circumstances, response, reply);
  };
  run_handler(sandbox->context, *route, request, Reply(context.at_home(context.lifetime.guard(on_answer))));
  return {};
}

constexpr std::array preview_table = {
    Route{Method::Post, preview_path, Access::Management, with_statistics<preview_request>,
          "Say what a PUT, POST or DELETE would do and cost, and change nothing", "",
          R"({"method":"DELETE","path":"/api/queues/%2F/orders","body":null})"},
};

}  // namespace

Routes preview_routes() { return preview_table; }

}  // namespace warren::web
