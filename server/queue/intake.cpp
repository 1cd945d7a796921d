#include "server/queue/intake.hpp"

#include <algorithm>
#include <limits>

namespace warren::server {

Intake::Intake(const QueuePtr& queue, const cluster::Master& master, Contents& contents, const Consumers& consumers,
               HighestSequences highest)
    : queue_(queue), master_(master), contents_(contents), consumers_(consumers), highest_(std::move(highest)) {}

void Intake::on_opened(const Session& session) {
  if (const auto highest = highest_.find(session.origin()); highest != highest_.end()) {
    owed_.push_back({master_.last(), SessionRef::of(session), event::Published{highest->second}});
  }
}

void Intake::take(Session& session, Requests& requests) {
  if (requests.rewound) session.rewinding = false;
  cluster::Messages& messages = requests.publishes;
  if (messages.empty() || session.rewinding) return;

  // Repeats were answered when the session opened.
  const cluster::Sequence highest = highest_[session.origin()];
  messages.erase(messages.begin(), std::ranges::upper_bound(messages, highest, {}, &cluster::Message::sequence));
  if (messages.empty()) return;

  const QueueSettings& settings = queue_->settings;
  const bool takes_any = settings.overflow == Overflow::DropHead && !settings.deduplicate;
  if (!takes_any || requests.answered_through < session.refused_through) return sift(session, requests);
  const cluster::Sequence through = messages.back().sequence;
  accept(session, std::move(messages), through);
}

void Intake::sift(Session& session, Requests& requests) {
  cluster::Messages& messages = requests.publishes;
  Load load = contents_.ready_and_uncommitted();
  const std::uint64_t appetite = appetite_for(messages, load);
  const auto is_passed_on = [&](const cluster::Message& message) {
    return std::ranges::binary_search(requests.passed_on, message.sequence);
  };
  const auto is_duplicate = [&](const cluster::Message& message) {
    return contents_.is_duplicate(message) && !is_passed_on(message);
  };
  cluster::Sequence through;
  auto kept = messages.begin();
  auto next = messages.begin();
  for (; next != messages.end() && requests.answered_through >= session.refused_through; ++next) {
    const bool duplicate = is_duplicate(*next);
    if (!duplicate && !fits(load, appetite, *next)) break;
    through = next->sequence;
    if (duplicate) {
      ++contents_.counters().duplicates;
      continue;
    }
    load = {load.messages + 1, load.bytes + next->body_bytes};
    contents_.admit(*next);
    if (kept++ != next) *std::prev(kept) = std::move(*next);
  }
  const cluster::Messages rest(next, messages.end());
  messages.erase(kept, messages.end());
  if (through) accept(session, std::move(messages), through);

  for (const cluster::Message& message : rest) {
    if (is_duplicate(message) || fits(load, appetite, message)) {
      session.rewinding = true;
      owed_.push_back({master_.last(), SessionRef::of(session), event::Rewind{}});
      return;
    }
    // Another queue offers its letter until it is taken, and each refusal would make one more copy.
    const bool refused_before = message.resent && is_passed_on(message);
    if (queue_->settings.overflow == Overflow::RejectPublishDlx && !refused_before) {
      contents_.outflow().send_refused(message.payload);
    }
    refuse(session, message);
  }
}

std::uint64_t Intake::appetite_for(const cluster::Messages& messages, Load load) const {
  if (queue_->settings.overflow == Overflow::DropHead) return 0;
  return consumers_.appetite(load.messages + messages.size(), Delivery{.payload = messages.front().payload}.cost());
}

// The first `appetite` messages go to consumers as soon as they commit, and never count towards the length.
bool Intake::fits(Load load, std::uint64_t appetite, const cluster::Message& message) const {
  constexpr auto no_limit = std::numeric_limits<std::uint64_t>::max();
  const QueueSettings& settings = queue_->settings;
  if (settings.overflow == Overflow::DropHead) return true;
  if (load.messages < appetite) {  // It meets an empty queue, which may still be too small for it.
    return settings.max_length != 0U && message.body_bytes <= settings.max_length_bytes.value_or(no_limit);
  }
  return load.messages - appetite < settings.max_length.value_or(no_limit) &&
         load.bytes + message.body_bytes <= settings.max_length_bytes.value_or(no_limit);
}

// A duplicate is confirmed no sooner than its original.
void Intake::accept(const Session& session, cluster::Messages messages, cluster::Sequence through) {
  highest_[session.origin()] = through;
  const Load load = messages.empty() ? Load{} : contents_.append(std::move(messages));
  owed_.push_back({master_.last(), SessionRef::of(session), event::Published{through}, load});
}

void Intake::refuse(Session& session, const cluster::Message& message) {
  session.refused_through = message.sequence;
  owed_.push_back(
      {master_.last(), SessionRef::of(session), event::Published{message.sequence, PublishOutcome::Refused}});
}

void Intake::answer_committed(Sessions& sessions) {
  const auto waiting = std::ranges::upper_bound(owed_, master_.committed(), {}, &Owed::after);
  for (const Owed& owed : std::span(owed_.begin(), waiting)) {
    contents_.on_committed(owed.load);
    if (Session* session = owed.session.in(sessions)) {
      std::visit([session](const auto& answer) { session->tell(answer); }, owed.answer);
    }
  }
  owed_.erase(owed_.begin(), waiting);
}

}  // namespace warren::server
