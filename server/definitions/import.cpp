#include "server/definitions/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "server/catalog/administrators.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/level_1.hpp"
#include "server/definitions/unknown_nodes.hpp"

namespace warren::server {
namespace {

constexpr Duration import_poll_interval = 20ms;

// The caller hears that the outcome is unknown if no part has been applied for this long.
constexpr Duration import_stall_limit = 30s;

struct Import {
  Metadata& metadata;
  Executor& home;
  ImportOptions options;
  Definitions definitions;
  Completion<ImportReport> done;

  // These are for an import that is too large for one command.
  std::vector<Batch> parts;
  ImportId id;
  std::uint64_t last_event = 0;  // The id of the last event before the import began.

  AuditNote note() const {
    return {.actor = options.actor,
            .reason = std::string(options.at_start_up ? start_up_import_reason : "in an import")};
  }

  void submit(Command command, Completion<Outcome> then) {
    metadata.submit(std::move(command), note(), home, std::move(then));
  }

  // Whatever a step's own code, such as NotFound or AccessRefused, the fault is in the file.
  void finish(const Result<Outcome>& result) const {
    if (result) return done(definitions.report);
    const Error& error = result.error();
    done(error.code == ErrorCode::Unavailable ? error : Error{ErrorCode::Invalid, error.message});
  }
};

void warn_of_unknown_nodes(const Catalog& catalog, Definitions& definitions) {
  for (const Step& step : definitions.batch.steps) {
    const auto* policy = std::get_if<PutPolicy>(&step.command);
    if (!policy) continue;
    for (const std::string& node : unknown_nodes(catalog, policy->definition)) {
      definitions.report.warnings.push_back(fmt::format("{}: the cluster has no node '{}'", step.label, node));
    }
  }
}

Result<Outcome> try_out(const Metadata& metadata, const ImportOptions& options, Definitions& definitions) {
  const Result<> kept = check_keeps_administrator(*metadata.read(), std::span<const Step>(definitions.batch.steps));
  if (!kept && !options.at_start_up) return kept.error();
  if (!kept) {
    definitions.report.warnings.emplace_back(
        "it leaves nobody who can administer the cluster. 'warren reset-password NAME --administrator' makes someone");
  }
  return metadata.dry_run(definitions.batch);
}

// The cluster applies the parts by itself. This only waits, and reports the steps that it had to skip.
void await_parts(const std::shared_ptr<Import>& job, std::size_t parts_left, TimePoint last_progress) {
  const TimePoint now = job->home.now();
  {
    const CatalogGuard catalog = job->metadata.read();
    if (const auto found = catalog->imports.find(job->id); found != catalog->imports.end()) {
      if (std::exchange(parts_left, found->second.parts.size()) != parts_left) last_progress = now;
    } else {
      for (const Event* event : catalog->history.newest_first()) {
        if (event->id > job->last_event && event->action == import_step_skipped)
          job->definitions.report.warnings.push_back(event->text);
      }
      parts_left = 0;
    }
  }
  if (parts_left == 0) {
    // One more command, so that the import, like any change, is answered only once every serving node has applied it.
    job->submit(ContinueImport{}, [job](const Result<Outcome>&) { job->finish(Outcome{}); });
  } else if (now - last_progress > import_stall_limit) {
    job->finish(Error{ErrorCode::Unavailable,
                      "the import is recorded, and the cluster will complete it when it has a majority"});
  } else {
    job->home.start_timer(now + import_poll_interval, [=] { await_parts(job, parts_left, last_progress); });
  }
}

void stage_part(const std::shared_ptr<Import>& job, std::uint32_t position) {
  if (position == job->parts.size()) {
    return job->submit(DecideImport{job->id, position}, [job](const Result<Outcome>& result) {
      result ? await_parts(job, job->parts.size(), job->home.now()) : job->finish(result);
    });
  }
  job->submit(StageImport{job->id, position, std::move(job->parts[position])},
              [job, position](const Result<Outcome>& result) {
                if (result) return stage_part(job, position + 1);
                job->submit(DecideImport{job->id, 0}, [](const Result<Outcome>&) {});
                job->finish(result);
              });
}

// All policies go into one part. Otherwise a queue that is declared meanwhile could get one that a later part
// overrides.
std::vector<Batch> parts_with_policies_together(Batch whole) {
  const auto is_policy = [](const Step& step) { return is_one_of<PutPolicy>(step.command); };
  auto policies_left = std::ranges::count_if(whole.steps, is_policy);
  bool among_policies = false;
  std::vector<Batch> parts(1);
  for (Step& step : whole.steps) {
    if (parts.back().steps.size() >= steps_per_part && !among_policies) parts.emplace_back();
    if (is_policy(step)) among_policies = --policies_left > 0;
    parts.back().steps.push_back(std::move(step));
  }
  return parts;
}

void submit_import(const std::shared_ptr<Import>& job) {
  Batch& whole = job->definitions.batch;
  const auto finish = [job](const Result<Outcome>& result) { job->finish(result); };
  if (job->metadata.read()->level < feature::staged_imports) {
    return level1::import(job->metadata, std::move(whole), job->note(), job->home, finish);
  }
  if (whole.steps.size() <= steps_per_part) return job->submit(std::move(whole), finish);
  job->parts = parts_with_policies_together(std::move(whole));
  job->id = job->metadata.new_import_id();
  job->last_event = job->metadata.read()->last_event;
  stage_part(job, 0);
}

// One password at a time, so that logins get their turn on the hashing thread.
void hash_then_submit(const std::shared_ptr<Import>& job) {
  auto& waiting = job->definitions.plain_passwords;
  if (waiting.empty()) return submit_import(job);
  PlainPassword next = std::move(waiting.back());
  waiting.pop_back();
  job->options.hash_password(std::move(next.text), [job, step = next.step](Password hashed) {
    std::get<PutUser>(job->definitions.batch.steps[step].command).password = std::move(hashed);
    hash_then_submit(job);
  });
}

}  // namespace

void import_definitions(Metadata& metadata, std::string_view file, const ImportOptions& options, Executor& home,
                        Completion<ImportReport> done) {
  auto definitions = read_definitions(file, options.vhost, options.actor.user);
  if (!definitions) return home.post([done = std::move(done), error = definitions.error()] { done(error); });
  warn_of_unknown_nodes(*metadata.read(), *definitions);

  // The dry run must see that these users will have a password, or it would take them for unable to log in.
  for (const PlainPassword& plain : definitions->plain_passwords) {
    std::get<PutUser>(definitions->batch.steps[plain.step].command).password = Password{"not hashed yet"};
  }

  // A dry run first avoids hashing passwords, and sending the other nodes a batch, for an import that would fail.
  const Result<Outcome> rehearsed = try_out(metadata, options, *definitions);
  const auto job = std::make_shared<Import>(Import{metadata, home, options, std::move(*definitions), std::move(done)});
  if (!rehearsed || options.dry_run) return home.post([job, rehearsed] { job->finish(rehearsed); });
  hash_then_submit(job);
}

Result<> check_definitions(std::string_view file) {
  WARREN_TRY(read_definitions(file, std::nullopt, ""));
  return {};
}

}  // namespace warren::server
