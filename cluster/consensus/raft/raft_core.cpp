#include "cluster/consensus/raft/raft_core.hpp"

#include "base/check.hpp"
#include "base/log.hpp"
#include "cluster/consensus/raft/libraft.hpp"

namespace warren::cluster {
namespace {

// The log is held in memory, so it is bounded by bytes as well as by entries.
constexpr std::size_t log_bytes_kept = std::size_t{8} * 1024 * 1024;
constexpr Duration snapshot_install_limit = 5s;

unsigned in_milliseconds(Duration span) {
  return static_cast<unsigned>(std::chrono::duration_cast<Milliseconds>(span).count());
}

// Terms never fall along a log, so any position in the leader's tells something about its term at `applied`.
bool contradicts(const AppendRequest& append, LogPosition applied) {
  LogPosition nearest = append.previous;
  for (const LogEntry& entry : append.entries) {
    if (nearest.index < applied.index) nearest = {entry.term, nearest.index + 1};
  }
  if (!nearest.term) return false;
  return (nearest.index <= applied.index && nearest.term > applied.term) ||
         (nearest.index >= applied.index && nearest.term < applied.term);
}

// Whether the log that ends at `later` has another entry where `applied` ends.
bool contradicts(const AppliedMark& later, const AppliedMark& applied) {
  if (later.position.index < applied.position.index) return false;
  const auto next = std::ranges::upper_bound(later.term_starts, applied.position.index, {}, &LogPosition::index);
  if (next == later.term_starts.begin()) {
    return next != later.term_starts.end() && next->term <= applied.position.term;
  }
  const LogPosition start = *std::prev(next);
  return start.term != applied.position.term || (!applied.term_starts.empty() && start != applied.term_starts.back());
}

raft_event event_of(raft_event_type type) {
  raft_event event{};
  event.type = type;
  return event;
}

}  // namespace

RaftCore::RaftCore(const Settings& settings, RaftState state, TimePoint now)
    : settings_(settings),
      state_(std::move(state)),
      raft_(std::make_unique<raft>()),
      last_input_(now),
      clock_(2 * settings.election_timeout),  // So that campaign() can set the timer back that far.
      leader_heard_(clock_),
      compacted_at_(state_.applied.position.index) {
  const int status = raft_init(raft_.get(), nullptr, nullptr, settings.self.value(), libraft::no_address);
  WARREN_CHECK(status == 0, "there is memory for Raft");
  raft_seed(raft_.get(), static_cast<unsigned>(settings.seed));
  raft_set_election_timeout(raft_.get(), in_milliseconds(settings.election_timeout));
  raft_set_install_snapshot_timeout(raft_.get(), in_milliseconds(snapshot_install_limit));
  raft_set_pre_vote(raft_.get(), true);
  // Cures 9 and 13: tick() sets the pace, and a follower that is being probed never waits for the next one.
  raft_set_heartbeat_timeout(raft_.get(), 1);

  auto entries = libraft::to_entries(std::vector(state_.log.begin(), state_.log.end()));
  raft_snapshot_metadata applied = libraft::to_metadata(state_.applied);
  raft_event start = event_of(RAFT_START);
  start.start = {state_.term.value(), state_.vote.value(), compacted_at_ > 0 ? &applied : nullptr,
                 state_.first_index,  entries.data(),      static_cast<unsigned>(entries.size())};
  must_step(start, {});
  if (!entries.empty()) raft_free(entries.front().batch);
  follow_up();
}

RaftCore::~RaftCore() { raft_close(raft_.get(), nullptr); }

NodeId RaftCore::leader() const {
  if (leading()) return settings_.self;
  return NodeId(raft_state(raft_.get()) == RAFT_FOLLOWER ? raft_->follower_state.current_leader.id : 0);
}

bool RaftCore::leading() const { return raft_state(raft_.get()) == RAFT_LEADER; }

bool RaftCore::transferring() const { return leading() && raft_transferee(raft_.get()) != 0; }

LogIndex RaftCore::match_index(NodeId follower) const {
  raft_index index = 0;
  return raft_match_index(raft_.get(), follower.value(), &index) == 0 ? index : 0;
}

// Raft's clock skips the time in which this thread did not run, so that a node that was frozen does not mistake its own
// pause for its leader's silence.
void RaftCore::advance_clock(TimePoint now) {
  clock_ += std::min(now - std::exchange(last_input_, now), 2 * settings_.tick);
}

void RaftCore::tick(TimePoint now) {
  advance_clock(now);
  raft_event timeout = event_of(RAFT_TIMEOUT);
  must_step(timeout, {});
  follow_up();
}

void RaftCore::campaign(TimePoint now) {
  if (leading()) return;
  raft_->election_timer_start = 0;
  tick(now);
}

void RaftCore::receive(NodeId from, RaftMessage message, TimePoint now) {
  if (!from || !libraft::well_formed(message)) return;
  advance_clock(now);
  if (std::holds_alternative<VoteRequest>(message.body)) return receive_vote_request(from, std::move(message));
  if (std::holds_alternative<AppendReply>(message.body)) return receive_append_reply(from, std::move(message));
  if (std::holds_alternative<VoteReply>(message.body)) {
    // Cure 10: in any state but candidate, libraft would read the wrong member of a union.
    if (raft_state(raft_.get()) == RAFT_CANDIDATE) feed(from, message);
    return;
  }
  if (message.term < state_.term) return receive_from_old_term(from, message);
  if (message.term == state_.term && leading()) return;

  leader_heard_ = clock_;
  const auto* snapshot = std::get_if<RaftSnapshot>(&message.body);
  if (snapshot && !shares_past_with(snapshot->mark)) return;
  auto* append = std::get_if<AppendRequest>(&message.body);
  if (!append) return feed(from, message);
  receive_append(from, message, std::move(*append));
}

bool RaftCore::shares_past_with(const AppliedMark& leaders) {
  forked_ = forked_ || contradicts(leaders, state_.applied);
  return !forked_;
}

// Cure 6: a node that has lost its leader votes, even if it has not learnt that it was made a voter.
void RaftCore::receive_vote_request(NodeId from, RaftMessage message) {
  const bool lost = leader_lost_ || clock_ - leader_heard_ >= settings_.election_timeout;
  if (!lost || raft_state(raft_.get()) != RAFT_FOLLOWER) return feed(from, message);

  std::get<VoteRequest>(message.body).disrupt_leader = true;
  const std::span servers(raft_->configuration.servers, raft_->configuration.n);
  const auto self = std::ranges::find(servers, settings_.self.value(), &raft_server::id);
  if (self == servers.end()) return feed(from, message);

  std::vector<raft_entry> none;
  raft_message request = libraft::to_message(from, message, none);
  raft_event event = event_of(RAFT_RECEIVE);
  event.receive.message = &request;
  const int role = std::exchange(self->role, RAFT_VOTER);
  must_step(event, {});
  self->role = role;
}

// Cure 5: a late rejection must not take a follower's progress back below what it is known to hold.
void RaftCore::receive_append_reply(NodeId from, RaftMessage message) {
  auto& reply = std::get<AppendReply>(message.body);
  if (leading() && message.term == state_.term && reply.rejected > 0) {
    if (reply.rejected <= match_index(from)) return;
    reply.last_index = std::max(reply.last_index, match_index(from));
  }
  feed(from, message);
}

// Cure 3: the library leaves the reply's indexes uninitialised, and a re-elected leader would believe them.
void RaftCore::receive_from_old_term(NodeId from, const RaftMessage& message) {
  const std::size_t earlier = output_.after_sync.size();
  feed(from, message);
  for (auto& [to, sent] : std::span(output_.after_sync).subspan(earlier)) {
    if (auto* reply = std::get_if<AppendReply>(&sent.body)) *reply = {};
  }
}

void RaftCore::receive_append(NodeId from, const RaftMessage& message, AppendRequest append) {
  std::span<const LogEntry> rest = append.entries;
  LogPosition previous = append.previous;
  forked_ = forked_ || contradicts(append, state_.applied.position);
  if (forked_) return;

  // Cure 4: what is applied is never compared again, since the entries to compare with may be gone.
  if (const LogPosition applied = state_.applied.position; previous.index < applied.index) {
    rest = rest.subspan(std::min<std::size_t>(rest.size(), applied.index - previous.index));
    previous = applied;
  }
  do {
    // Cure 1: the library takes the first index of a batch for that of any configuration in it.
    std::size_t count = std::min<std::size_t>(1, rest.size());
    while (count < rest.size() && !rest[count].configuration()) ++count;

    // Cure 2: a new configuration proves the one before it committed, which a rollback must not undo.
    if (count > 0 && rest.front().configuration() && state_.term_at(previous.index) == previous.term) {
      const LogIndex before = state_.configuration_index(previous.index);
      if (before > state_.applied.position.index) confirm_configuration(before);
    }

    // Entries past this piece have not been compared with the leader's yet, so they are not known to be committed.
    const LogIndex end = previous.index + count;
    const auto piece = rest.first(count);
    feed(from, {message.term, AppendRequest{previous, std::min(append.commit, end), {piece.begin(), piece.end()}},
                message.version});
    if (count > 0) previous = {piece.back().term, end};
    rest = rest.subspan(count);
  } while (!rest.empty());
}

void RaftCore::feed(NodeId from, const RaftMessage& message) {
  std::vector<raft_entry> entries;
  raft_message translated = libraft::to_message(from, message, entries);
  raft_event event = event_of(RAFT_RECEIVE);
  event.receive.message = &translated;

  EventPayload payload{.snapshot = std::get_if<RaftSnapshot>(&message.body)};
  if (const auto* append = std::get_if<AppendRequest>(&message.body))
    payload = {append->previous.index + 1, append->entries};
  must_step(event, payload);
  follow_up();
}

bool RaftCore::append(Bytes commands, TimePoint now) {
  advance_clock(now);
  const bool accepted = submit(std::move(commands));
  follow_up();
  return accepted;
}

bool RaftCore::reconfigure(Configuration next, TimePoint now) {
  // Cure 8: a leader that removes itself can leave two leaders in one term. Cure 12: none before the barrier.
  const Server* self = next.find(settings_.self);
  if (!self || !self->voter || !established()) return false;
  if (state_.configuration_index(state_.last_index()) > state_.applied.position.index) return false;
  advance_clock(now);
  const bool accepted = submit(std::move(next));
  follow_up();
  return accepted;
}

bool RaftCore::transfer_to(NodeId successor, TimePoint now) {
  // Cure 11: a successor that lags would ignore the transfer, while this leader went on refusing writes.
  if (!leading() || transferring() || match_index(successor) != state_.last_index()) return false;
  advance_clock(now);
  raft_event event = event_of(RAFT_TRANSFER);
  event.transfer.server_id = successor.value();
  return step(event, {}) == 0;
}

bool RaftCore::submit(LogEntry::Content content) {
  if (!leading() || transferring()) return false;
  const LogEntry entry{state_.term, std::move(content)};
  auto entries = libraft::to_entries({&entry, 1});
  raft_event event = event_of(RAFT_SUBMIT);
  event.submit = {entries.data(), 1};
  must_step(event, {state_.last_index() + 1, {&entry, 1}});
  return true;
}

void RaftCore::confirm_configuration(LogIndex index) {
  raft_event event = event_of(RAFT_CONFIGURATION);
  event.configuration = {index, libraft::to_configuration(*state_.at(index).configuration())};
  must_step(event, {});
}

void RaftCore::must_step(raft_event& event, const EventPayload& payload) {
  const int status = step(event, payload);
  if (status != 0) log::error("libraft refused an event of type {}: {}", int{event.type}, raft_strerror(status));
  WARREN_CHECK(status == 0, "Raft accepts what a correct peer sends");
}

// libraft is told at once that its writes are done. That is safe because RaftOutput holds back whatever depends on them
// until the caller has synced.
int RaftCore::step(raft_event& event, const EventPayload& payload) {
  event.time = static_cast<raft_time>(std::chrono::duration_cast<Milliseconds>(clock_).count());
  raft_update update{};
  if (const int status = raft_step(raft_.get(), &event, &update); status != 0) return status;

  if (update.flags & ((RAFT_UPDATE_CURRENT_TERM) | (RAFT_UPDATE_VOTED_FOR))) {
    state_.term = Term(raft_current_term(raft_.get()));
    state_.vote = NodeId(raft_voted_for(raft_.get()));
    output_.vote_changed = true;
  }
  if (update.flags & (RAFT_UPDATE_STATE)) {
    barrier_index_ = 0;
    commit_told_.clear();
  }
  if (update.flags & (RAFT_UPDATE_ENTRIES)) store_entries(update, payload);
  queue_messages(update);
  if (update.flags & (RAFT_UPDATE_SNAPSHOT)) {
    WARREN_CHECK(payload.snapshot, "a snapshot is installed only when one arrives");
    store_snapshot(update, *payload.snapshot);
  }
  if (update.flags & (RAFT_UPDATE_ENTRIES)) {
    raft_event persisted = event_of(RAFT_PERSISTED_ENTRIES);
    persisted.persisted_entries.index = state_.last_index();
    must_step(persisted, {});
  }
  return 0;
}

void RaftCore::store_entries(const raft_update& update, const EventPayload& payload) {
  const LogIndex first = update.entries.index;
  WARREN_CHECK(first > state_.applied.position.index && first <= state_.last_index() + 1,
               "new entries leave no gap and replace nothing that is applied");
  state_.log.resize(first - state_.first_index);
  for (const raft_entry& entry : std::span(update.entries.batch, update.entries.n)) {
    // libraft also appends barriers by itself, and those are not in the payload.
    state_.log.push_back(entry.type == RAFT_BARRIER ? LogEntry{Term(entry.term), Barrier{}}
                                                    : payload.entries[state_.last_index() + 1 - payload.first_index]);
  }
  raft_free(update.entries.batch[0].batch);
  if (output_.log_changed_from == 0 || first < output_.log_changed_from) output_.log_changed_from = first;
}

void RaftCore::store_snapshot(const raft_update& update, const RaftSnapshot& snapshot) {
  WARREN_CHECK(snapshot.mark.position.index >= state_.applied.position.index, "a snapshot never takes the state back");
  state_.applied = snapshot.mark;
  state_.log.clear();
  compacted_at_ = snapshot.mark.position.index;
  state_.first_index = compacted_at_ + 1;
  output_.snapshot = snapshot;
  output_.log_changed_from = state_.first_index;
  output_.committed.clear();

  raft_free(update.snapshot.chunk.base);
  raft_event persisted = event_of(RAFT_PERSISTED_SNAPSHOT);
  persisted.persisted_snapshot = {update.snapshot.metadata, 0, true};
  must_step(persisted, {});
}

void RaftCore::queue_messages(const raft_update& update) {
  for (const raft_message& theirs : std::span(update.messages.batch, update.messages.n)) {
    const NodeId to(theirs.server_id);
    RaftMessage message = libraft::from_message(theirs, state_);

    // Cure 7: a refusal that echoed the candidate's term would never tell it of a higher one.
    const auto* vote = std::get_if<VoteReply>(&message.body);
    if (vote && vote->pre_vote && !vote->granted) message.term = state_.term;

    if (const auto* append = std::get_if<AppendRequest>(&message.body)) {
      const LogIndex told = std::min<LogIndex>(append->commit, append->previous.index + append->entries.size());
      commit_told_[to] = std::max(commit_told_[to], told);
    }
    const bool is_snapshot = std::holds_alternative<RaftSnapshot>(message.body);
    (is_snapshot ? output_.snapshots_wanted : output_.after_sync).emplace_back(to, std::move(message));
  }
}

void RaftCore::follow_up() {
  // Cure 12: the library does not always begin a term with an entry of its own.
  if (leading() && barrier_index_ == 0 && submit(Barrier{})) barrier_index_ = state_.last_index();

  while (state_.applied.position.index < raft_commit_index(raft_.get())) {
    const LogEntry& entry = output_.committed.emplace_back(state_.at(state_.applied.position.index + 1));
    state_.applied.advance(entry);
    bytes_since_compaction_ += entry.size_bytes();
    if (entry.configuration()) confirm_configuration(state_.applied.position.index);
  }
  // Debian builds the library without assertions, so misuse would otherwise go unnoticed.
  WARREN_CHECK(raft_last_index(raft_.get()) == state_.last_index(), "the library's log ends where ours does");
  WARREN_CHECK(libraft::same_servers(raft_->configuration, state_.configuration()),
               "the library's configuration is the latest in our log");
}

// Left to itself the library tells followers of a commit only with the next entry or heartbeat.
void RaftCore::announce_commit() {
  for (const Server& server : state_.configuration().servers) {
    const LogIndex match = match_index(server.id);
    const LogIndex commit = std::min(match, state_.applied.position.index);
    if (server.id == settings_.self || commit <= commit_told_[server.id] || !state_.term_at(match)) continue;
    commit_told_[server.id] = commit;
    output_.after_sync.emplace_back(server.id,
                                    RaftMessage{state_.term, AppendRequest{{state_.term_at(match), match}, commit}});
  }
}

RaftOutput RaftCore::take_output() {
  if (leading()) announce_commit();
  RaftOutput output = std::exchange(output_, {});

  // A leader may send entries before it has synced them, because it needs a new term after a restart. Cure 8: a sole
  // voter may not. It keeps its term, so entries that it sent and then lost would be replaced by others of the same
  // term.
  const bool shares_the_vote = state_.configuration().voters() > 1 && state_.applied.configuration.voters() > 1;
  if (established() && shares_the_vote && !output.vote_changed) {
    for (auto& sent : std::exchange(output.after_sync, {})) {
      const bool is_append = std::holds_alternative<AppendRequest>(sent.second.body);
      (is_append ? output.before_sync : output.after_sync).push_back(std::move(sent));
    }
  }
  std::erase_if(output.snapshots_wanted, [this](const auto& wanted) { return wanted.second.term != state_.term; });
  return output;
}

bool RaftCore::compact() {
  const LogIndex applied = state_.applied.position.index;
  if (applied < compacted_at_ + settings_.entries_kept && bytes_since_compaction_ < log_bytes_kept) return false;
  if (applied == compacted_at_) return false;

  LogIndex first_kept = applied;
  for (std::size_t bytes = state_.at(applied).size_bytes(); first_kept > state_.first_index; --first_kept) {
    bytes += state_.at(first_kept - 1).size_bytes();
    if (bytes > log_bytes_kept || applied - first_kept + 1 >= settings_.entries_kept) break;
  }
  raft_event event = event_of(RAFT_SNAPSHOT);
  event.snapshot = {libraft::to_metadata(state_.applied), static_cast<unsigned>(applied - first_kept + 1)};
  must_step(event, {});
  for (; state_.first_index < first_kept; ++state_.first_index) state_.log.pop_front();
  compacted_at_ = applied;
  bytes_since_compaction_ = 0;
  return true;
}

}  // namespace warren::cluster
