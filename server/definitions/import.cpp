#include "server/definitions/import.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "server/catalog/administrators.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/level_1.hpp"

namespace warren::server {
namespace {

constexpr Duration import_poll_interval = 20ms;

// The caller hears that the outcome is unknown if no part has been applied for this long.
constexpr Duration import_stall_limit = 30s;

// Whatever a step's own code, such as NotFound or AccessRefused, the fault is in the file.
Error as_fault_of_file(const Error& error) {
  return error.code == ErrorCode::Unavailable ? error : Error{ErrorCode::Invalid, error.message};
}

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

  void finish(const Result<Outcome>& result) const {
    if (result) return done(definitions.report);
    done(as_fault_of_file(result.error()));
  }
};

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
  const bool is_small = whole.steps.size() <= steps_per_part &&
                        steps_within_match_limit(job->metadata.snapshot(), whole) == whole.steps.size();
  if (is_small) return job->submit(std::move(whole), finish);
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

void import_definitions(Metadata& metadata, std::string file, const ImportOptions& options, ImportThreads threads,
                        Completion<ImportReport> done) {
  auto job = std::make_shared<Import>(Import{metadata, threads.home, options, {}, std::move(done)});
  // Planning first avoids hashing passwords, and sending the other nodes a batch, for an import that would fail.
  threads.planning.post([job = std::move(job), file = std::move(file)]() mutable {
    Result<Definitions> planned = plan_import(job->metadata, file, job->options);
    const Result<Outcome> result = planned ? Result<Outcome>(Outcome{}) : planned.error();
    if (planned) job->definitions = *std::move(planned);
    Executor& home = job->home;
    home.post([job = std::move(job), result] {
      result && !job->options.dry_run ? hash_then_submit(job) : job->finish(result);
    });
  });
}

Result<> check_definitions(std::string_view file) {
  WARREN_TRY(read_definitions(file, std::nullopt, ""));
  return {};
}

}  // namespace warren::server
