// What may become of the messages of a move that the change starts.
#include "server/preview/rules/rules.hpp"

namespace warren::server {
namespace {

constexpr Wording move_has_many_targets{
    "moves_at_risk", Severity::Warning,
    "The messages of {items} may go to several queues. Those that arrive fall under "
    "the settings of their new queue, and the others stay."};
constexpr Wording move_meets_ttl{"moves_at_risk", Severity::Loss,
                                 "The moved messages will fall under the message-ttl of {items}."};
constexpr Wording move_meets_limit{"moves_at_risk", Severity::Warning,
                                   "Messages that do not fit under the length limit of {items} will not be moved."};
constexpr Wording move_at_level_1{"moves_at_risk", Severity::Loss,
                                  "If the master of {items} runs release 0.1, a full target drops messages."};

void examine_move(const Change& change, const MoveJob& job, const Queue& source, Findings& findings) {
  const QueuePtr target =
      job.target == MoveJob::Target::Queue ? change.after.queue(job.vhost, job.target_name) : nullptr;
  const bool limited = target && (target->settings.max_length || target->settings.max_length_bytes);
  if (!target) findings.add(move_has_many_targets, Affected::of(source));
  if (target && target->settings.message_ttl) findings.add(move_meets_ttl, Affected::of(*target));
  if (limited) findings.add(move_meets_limit, Affected::of(*target));
  if ((!target || limited) && change.after.level == level_1) findings.add(move_at_level_1, Affected::of(source));
}

}  // namespace

void find_move_effects(const Change& change, Findings& findings) {
  for (const auto& [id, job] : change.after.jobs) {
    const QueuePtr source = change.after.queue(job->queue);
    if (source && !change.before.job(id)) examine_move(change, *job, *source, findings);
  }
}

}  // namespace warren::server
