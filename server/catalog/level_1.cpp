#include "server/catalog/level_1.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/pattern_dialect.hpp"
#include "base/text.hpp"
#include "server/catalog/apply/apply.hpp"
#include "server/catalog/apply/audit.hpp"
#include "server/catalog/apply/editor.hpp"
#include "server/catalog/apply/sharding.hpp"

namespace warren::server {
namespace {

// A node applies nothing else during one command, and its peers consider it stalled if that takes a second.
constexpr std::size_t atomic_import_max_steps = 10'000;

std::vector<Batch> split_into_parts(Batch whole) {
  std::vector<Batch> parts((whole.steps.size() + steps_per_part - 1) / steps_per_part);
  for (std::size_t i = 0; i < whole.steps.size(); ++i)
    parts[i / steps_per_part].steps.push_back(std::move(whole.steps[i]));
  return parts;
}

struct ImportInTurn {
  Metadata& metadata;
  Executor& home;
  AuditNote note;
  std::vector<Batch> parts;
  Completion<Outcome> done;
  std::size_t steps_made = 0;
};

void submit_in_turn(const std::shared_ptr<ImportInTurn>& job, std::size_t position) {
  const std::size_t steps = job->parts[position].steps.size();
  const auto go_on = [job, position, steps](const Result<Outcome>& result) {
    if (result) job->steps_made += steps;
    if (result && position + 1 < job->parts.size()) return submit_in_turn(job, position + 1);
    if (result || position == 0) return job->done(result);
    const auto& [code, cause] = result.error();
    job->done(Error{code, fmt::format("{} (the first {} definitions were made)", cause, job->steps_made)});
  };
  job->metadata.submit(std::move(job->parts[position]), job->note, job->home, go_on);
}

void add_log_lines(const Catalog& catalog, const Command& command, const AuditNote& note,
                   std::vector<std::string>& lines) {
  for (const AuditEntry& entry : audit(catalog, command, note)) lines.push_back(entry.event.log_line());
  if (const auto* batch = std::get_if<Batch>(&command)) {
    for (const Step& step : batch->steps) add_log_lines(catalog, step.command, note, lines);
  }
}

}  // namespace

// Release 0.1 applies a command without checking the request's conditions, and leaves no event. So the node that was
// asked checks beforehand, which two simultaneous requests can both pass, and writes to its own log.
void Metadata::propose_at_level_1(Proposal proposal, Executor& home, Completion<Outcome> done) {
  const Result<> allowed = check_request(*read(), proposal.command, proposal.precondition, proposal.note);
  if (!allowed) return answer_unproposed(home, std::move(done), allowed.error());

  std::vector<std::string> lines;
  if (!is_copy_) add_log_lines(*read(), proposal.command, proposal.note, lines);
  const auto log_then_answer = [lines, done = std::move(done)](const Result<Outcome>& outcome) {
    if (outcome) std::ranges::for_each(lines, [](const std::string& line) { log::info("{}", line); });
    done(outcome);
  };
  if (is_one_of<RecordPurge>(proposal.command)) return answer_unproposed(home, log_then_answer, Outcome{});
  propose({std::move(proposal.command)}, home, log_then_answer);
}

namespace level1 {

// Release 0.1 refuses what only RabbitMQ's dialect allows, and every node must give the same answer.
Result<Pattern> compile(std::string_view pattern) {
  Result<Pattern> compiled = Pattern::compile(pattern);
  if (!compiled || is_pcre2_pattern(pattern)) return compiled;
  return Error{ErrorCode::Invalid,
               fmt::format("until the cluster is at feature level 2, write '{}' as '{}'", text::repair_utf8(pattern),
                           text::repair_utf8(in_pcre2_spelling(pattern)))};
}

PolicyNames policies_for(const Vhost& vhost, const PolicyTarget& target) {
  return choose_policies(vhost.policies, vhost.operator_policies, target);
}

bool may_take_over(const Policy* policy, const PolicyTarget& target) { return policy && applies_to(*policy, target); }

void find_policies(Editor& editor) {
  Catalog& catalog = editor.catalog();
  for (auto& [vhost_name, vhost] : catalog.vhosts) {
    for (const auto& [name, exchange] : ManyByName<Exchange>(vhost.exchanges))
      editor.assign_policies(vhost.exchanges.edit(name), vhost);
  }
  for (const auto& [id, held] : CopyOnWriteMap(catalog.queues)) {
    Queue queue = *held;
    editor.assign_policies(queue, catalog.vhosts.at(queue.vhost));
    editor.replace_queue(std::move(queue));
  }
}

void on_members_changed(Editor& editor) { make_all_shards(editor); }

void store_policies(Editor& editor) {
  for (const auto& [vhost_name, vhost] : editor.catalog().vhosts) {
    for (const auto& [name, exchange] : vhost.exchanges) {
      if (!exchange.policy.empty()) editor.save(row_of(vhost, exchange));
    }
    for (const auto& [name, queue] : vhost.queues) {
      if (!queue->policy.empty() || !queue->operator_policy.empty()) editor.save(row_of(*queue));
    }
  }
}

void drop_oldest_event(Editor& editor, std::deque<Event>& events) {
  if (events.size() <= History::events_per_kind) return;
  editor.erase(row_of(events.front()));
  events.pop_front();
}

void import(Metadata& metadata, Batch whole, const AuditNote& note, Executor& home, const Completion<Outcome>& done) {
  if (whole.steps.size() <= atomic_import_max_steps) return metadata.submit(std::move(whole), note, home, done);
  submit_in_turn(
      std::make_shared<ImportInTurn>(ImportInTurn{metadata, home, note, split_into_parts(std::move(whole)), done}), 0);
}

}  // namespace level1
}  // namespace warren::server
