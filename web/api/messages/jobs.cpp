// Moving a queue's messages, and the jobs that do it.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "server/access/permissions.hpp"
#include "server/catalog/checks.hpp"
#include "server/node/node.hpp"
#include "web/api/handling.hpp"
#include "web/api/messages/message_filter.hpp"
#include "web/api/routes.hpp"
#include "web/authorisation.hpp"
#include "web/list.hpp"

namespace warren::web {
namespace {

using server::MoveJob;

Result<> read_move_target(const Json& body, MoveJob& job) {
  const Json to = body.value("to", Json());
  if (to == "origin") {
    job.target = MoveJob::Target::OriginalQueue;
    return {};
  }
  if (to.contains("queue") == to.contains("exchange")) {
    return Error{ErrorCode::Invalid, R"('to' must be {"queue": NAME}, {"exchange": NAME} or "origin".)"};
  }
  const bool to_queue = to.contains("queue");
  WARREN_TRY(to_queue ? check_known_fields(to, "'to'", {"queue"})
                      : check_known_fields(to, "'to'", {"exchange", "routing_key"}));
  const auto name = text_field(to, to_queue ? "queue" : "exchange");
  const auto key = text_field(to, "routing_key", "");
  WARREN_TRY(name);
  WARREN_TRY(key);
  if (!key->empty()) WARREN_TRY(server::check_name("a routing key", *key));

  job.target = to_queue ? MoveJob::Target::Queue : MoveJob::Target::Exchange;
  job.target_name = !to_queue && *name == "amq.default" ? "" : *name;
  if (!to.value("routing_key", Json()).is_null()) job.routing_key = *key;
  return {};
}

Result<std::optional<std::uint64_t>> positive_field(const Json& body, const std::string& name) {
  if (body.value(name, Json()).is_null()) return std::optional<std::uint64_t>();
  const auto number = integer_field(body, name);
  WARREN_TRY(number);
  if (*number < 1) return Error{ErrorCode::Invalid, fmt::format("'{}' must be 1 or more.", name)};
  return std::optional(static_cast<std::uint64_t>(*number));
}

Result<MoveJob> read_move(const Request& request) {
  const auto body = request.json();
  WARREN_TRY(body);
  WARREN_TRY(check_known_fields(*body, "The body", {"to", "filter", "limit", "rate"}));
  const auto conditions = object_field(*body, "filter");
  WARREN_TRY(conditions);
  const auto filter = read_message_filter(*conditions);
  const auto limit = positive_field(*body, "limit");
  const auto rate = positive_field(*body, "rate");
  WARREN_TRY(filter);
  WARREN_TRY(limit);
  WARREN_TRY(rate);

  MoveJob job{.vhost = request.at("vhost"),
              .queue_name = request.at("queue"),
              .filter = *filter,
              .limit = *limit,
              .rate = *rate,
              .author = request.caller.name};
  WARREN_TRY(read_move_target(*body, job));
  return job;
}

Json describe_target(const MoveJob& job) {
  if (job.target == MoveJob::Target::OriginalQueue) return "origin";
  Json to = {{job.target == MoveJob::Target::Queue ? "queue" : "exchange", job.target_name}};
  if (job.routing_key) to["routing_key"] = *job.routing_key;
  return to;
}

Json describe_job(const MoveJob& job, const server::Catalog& catalog) {
  // At feature level 1 a job cannot record how many stayed, and one whose queue was deleted never found out.
  const bool stayed_unknown = job.progress.stayed == 0 && !job.reason.empty() && job.state != MoveJob::State::Cancelled;
  return {{"id", job.id.value()},
          {"kind", "move"},
          {"vhost", job.vhost},
          {"queue", job.queue_name},
          {"queue_deleted", !catalog.queues.contains(job.queue)},
          {"to", describe_target(job)},
          {"filter", describe_message_filter(job.filter)},
          {"limit", job.limit ? Json(*job.limit) : Json()},
          {"rate", job.rate ? Json(*job.rate) : Json()},
          {"state", name_of(job.state)},
          {"reason", job.reason.empty() ? Json() : Json(job.reason)},
          {"moved", job.progress.moved},
          {"stayed", stayed_unknown ? Json() : Json(job.progress.stayed)},
          {"total", job.progress.total},
          {"author", job.author},
          {"started_at", job.started_at.time_since_epoch().count()},
          {"updated_at", job.updated_at.time_since_epoch().count()}};
}

Result<> start_move(Context& context, const Request& request, Reply reply) {
  WARREN_TRY(usable_queue(context, request));
  auto job = read_move(request);
  WARREN_TRY(job);
  server::Metadata& metadata = context.node.metadata();
  WARREN_TRY(server::check_may_start_move(*metadata.read(), request.caller, *job));
  metadata.submit(server::StartMove{std::move(*job)}, {request.caller.actor()}, context.executor,
                  [reply](const Result<server::Outcome>& outcome) {
                    if (!outcome) return reply.fail(outcome.error());
                    HttpResponse response = json_response({{"id", outcome->job.value()}}, 202);
                    response.headers.emplace_back("Location", fmt::format("/api/jobs/{}", outcome->job.value()));
                    reply.send(std::move(response));
                  });
  return {};
}

// Newest first.
std::vector<server::MoveJobPtr> visible_jobs(Context& context, const Request& request) {
  std::vector<server::MoveJobPtr> jobs;
  const auto id = request.find("id");
  const auto catalog = context.node.metadata().read();
  for (const auto& [number, job] : catalog->jobs) {
    const server::Vhost* vhost = catalog->vhost(job->vhost);
    if (vhost && may_see(request.caller, *vhost) && (!id || *id == std::to_string(number.value()))) jobs.push_back(job);
  }
  std::ranges::reverse(jobs);
  return jobs;
}

Result<> list_jobs(Context& context, const Request& request, Reply reply) {
  Json list = Json::array();
  for (const server::MoveJobPtr& job : visible_jobs(context, request)) {
    list.push_back(describe_job(*job, *context.node.metadata().read()));
  }
  return reply_with_list(request, reply, list);
}

Result<> show_job(Context& context, const Request& request, Reply reply) {
  const auto jobs = visible_jobs(context, request);
  if (jobs.empty()) return not_found();
  const Json job = describe_job(*jobs.front(), *context.node.metadata().read());
  return reply_with_item(request, reply, job);
}

Result<> cancel_job(Context& context, const Request& request, Reply reply) {
  const auto jobs = visible_jobs(context, request);
  if (jobs.empty()) return not_found();
  const MoveJob& job = *jobs.front();
  WARREN_TRY(server::check_may_cancel_move(*context.node.metadata().read(), request.caller, job));
  return submit_delete(context, request, server::CancelMove{job.id, request.caller.name}, reply);
}

constexpr std::array job_table = {
    Route{Method::Post, "/api/queues/{vhost}/{queue}/move", Access::Read, start_move,
          "Start a job that moves messages to a queue, to an exchange or back to their origin", "",
          R"({"to":{"queue":"orders"},"filter":{"reason":"expired"},"limit":1000,"rate":100})"},
    Route{Method::Get, "/api/jobs", Access::Management, list_jobs, "List the running jobs and the latest that ended",
          list_options},
    Route{Method::Get, "/api/jobs/{id}", Access::Management, show_job, "Show a job's progress", "columns"},
    Route{Method::Delete, "/api/jobs/{id}", Access::Management, cancel_job,
          "Cancel a job; what it has moved stays moved"},
};

}  // namespace

Routes job_routes() { return job_table; }

}  // namespace warren::web
