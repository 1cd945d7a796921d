#include "server/definitions/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "server/definitions/preview.hpp"

namespace warren::server {
namespace {

// A node applies nothing else during one command, and the others take it for stalled after a second of that.
constexpr std::size_t steps_in_one_command_max = 10'000;
constexpr std::size_t steps_per_part = 2000;

struct Import {
  Metadata& metadata;
  Executor& home;
  ImportOptions options;
  Definitions definitions;
  Completion<ImportReport> done;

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

// The whole has passed its rehearsal, so only a client's change in between, or an outage, leaves parts undone.
void submit_from(const std::shared_ptr<Import>& job, std::size_t first) {
  std::vector<Step>& steps = job->definitions.batch.steps;
  const std::size_t most = steps.size() <= steps_in_one_command_max ? steps.size() : steps_per_part;
  const auto part = std::span(steps).subspan(first, std::min(most, steps.size() - first));
  Batch batch{{std::make_move_iterator(part.begin()), std::make_move_iterator(part.end())}};
  const auto go_on = [job, first, next = first + part.size(), all = steps.size()](const Result<Outcome>& result) {
    if (result && next < all) return submit_from(job, next);
    if (result || first == 0) return job->finish(result);
    const auto& [code, cause] = result.error();
    job->finish(Error{code, fmt::format("{} (the first {} of {} definitions were made)", cause, first, all)});
  };
  job->metadata.submit(std::move(batch), job->home, go_on);
}

// One password at a time, so that logins get their turn on the hashing thread.
void hash_then_submit(const std::shared_ptr<Import>& job) {
  auto& waiting = job->definitions.plain_passwords;
  if (waiting.empty()) return submit_from(job, 0);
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
  auto definitions = read_definitions(file, options.vhost, options.author);
  if (!definitions) return home.post([done = std::move(done), error = definitions.error()] { done(error); });
  warn_of_unknown_nodes(*metadata.read(), *definitions);

  // Rehearsing here first spares the hashing, and the other nodes a batch that would fail.
  const Result<Outcome> rehearsed = metadata.dry_run(definitions->batch);
  const auto job = std::make_shared<Import>(Import{metadata, home, options, std::move(*definitions), std::move(done)});
  if (!rehearsed || options.dry_run) return home.post([job, rehearsed] { job->finish(rehearsed); });
  hash_then_submit(job);
}

Result<> check_definitions(std::string_view file) {
  WARREN_TRY(read_definitions(file, std::nullopt, ""));
  return {};
}

}  // namespace warren::server
