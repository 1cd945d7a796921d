#include "cluster/consensus/raft/libraft.hpp"

#include <set>
#include <string>

#include "base/check.hpp"
#include "base/overloaded.hpp"

namespace warren::cluster::libraft {
namespace {

constexpr std::size_t placeholder_bytes = 8;

// Past this an AppendRequest is cut short, so that it fits a frame. The follower's reply asks for the rest.
constexpr std::size_t max_append_bytes = std::size_t{32} * 1024 * 1024;

int role_of(const Server& server) { return server.voter ? RAFT_VOTER : RAFT_STANDBY; }

raft_entry_type type_of(const LogEntry& entry) {
  if (entry.configuration()) return RAFT_CHANGE;
  return std::holds_alternative<Barrier>(entry.content) ? RAFT_BARRIER : RAFT_COMMAND;
}

std::string payload_of(const LogEntry& entry) {
  std::string payload(placeholder_bytes, '\0');
  if (!entry.configuration()) return payload;
  raft_configuration configuration = to_configuration(*entry.configuration());
  raft_buffer buffer{};
  WARREN_CHECK(raft_configuration_encode(&configuration, &buffer) == 0, "there is memory for a configuration");
  payload.assign(static_cast<const char*>(buffer.base), buffer.len);
  raft_free(buffer.base);
  raft_configuration_close(&configuration);
  return payload;
}

AppendRequest from_append(const raft_append_entries& append, const RaftState& state) {
  AppendRequest request{{Term(append.prev_log_term), append.prev_log_index}, append.leader_commit};
  std::size_t bytes = 0;
  for (unsigned i = 0; i < append.n_entries && bytes < max_append_bytes; ++i) {
    bytes += request.entries.emplace_back(state.at(append.prev_log_index + 1 + i)).size_bytes();
  }
  return request;
}

bool is_sound(const Configuration& configuration) {
  std::set<NodeId> ids;
  const auto is_new = [&](const Server& server) { return server.id && ids.insert(server.id).second; };
  return configuration.voters() > 0 && std::ranges::all_of(configuration.servers, is_new);
}

}  // namespace

raft_snapshot_metadata to_metadata(const AppliedMark& mark) {
  return {mark.position.index, mark.position.term.value(), to_configuration(mark.configuration),
          mark.configuration_index};
}

raft_configuration to_configuration(const Configuration& configuration) {
  raft_configuration result{};
  raft_configuration_init(&result);
  for (const Server& server : configuration.servers) {
    const std::string unique = std::to_string(server.id.value());
    const int status = raft_configuration_add(&result, server.id.value(), unique.c_str(), role_of(server));
    WARREN_CHECK(status == 0, "a configuration names each server once");
  }
  return result;
}

std::vector<raft_entry> to_entries(std::span<const LogEntry> entries) {
  std::vector<raft_entry> result;
  if (entries.empty()) return result;
  std::string payloads;
  for (const LogEntry& entry : entries) {
    const std::string payload = payload_of(entry);
    result.push_back({entry.term.value(), type_of(entry), {nullptr, payload.size()}, nullptr});
    payloads += payload;
  }
  char* const batch = static_cast<char*>(raft_malloc(payloads.size()));
  WARREN_CHECK(batch, "there is memory for a batch of entries");
  std::ranges::copy(payloads, batch);
  std::size_t offset = 0;
  for (raft_entry& entry : result) {
    entry.batch = batch;
    entry.buf.base = batch + std::exchange(offset, offset + entry.buf.len);
  }
  return result;
}

raft_message to_message(NodeId from, const RaftMessage& message, std::vector<raft_entry>& entries) {
  raft_message out{};
  out.server_id = from.value();
  out.server_address = no_address;
  const raft_term term = message.term.value();
  const unsigned char version = message.version;
  const Overloaded fill{
      [&](const VoteRequest& vote) {
        out.type = RAFT_REQUEST_VOTE;
        out.request_vote = {
            version, term, from.value(), vote.last.index, vote.last.term.value(), vote.disrupt_leader, vote.pre_vote};
      },
      [&](const VoteReply& reply) {
        out.type = RAFT_REQUEST_VOTE_RESULT;
        out.request_vote_result = {version, term, reply.granted, reply.pre_vote, 0, 0};
      },
      [&](const AppendRequest& append) {
        entries = to_entries(append.entries);
        out.type = RAFT_APPEND_ENTRIES;
        out.append_entries = {version,
                              term,
                              append.previous.index,
                              append.previous.term.value(),
                              append.commit,
                              entries.data(),
                              static_cast<unsigned>(entries.size())};
      },
      [&](const AppendReply& reply) {
        out.type = RAFT_APPEND_ENTRIES_RESULT;
        out.append_entries_result = {version, term, reply.rejected, reply.last_index, reply.features, 0};
      },
      [&](const RaftSnapshot& snapshot) {
        const raft_snapshot_metadata mark = to_metadata(snapshot.mark);
        const raft_buffer state{raft_calloc(1, placeholder_bytes), placeholder_bytes};
        out.type = RAFT_INSTALL_SNAPSHOT;
        out.install_snapshot = {version, term, mark.index, mark.term, mark.configuration, mark.configuration_index,
                                state};
      },
      [&](const TimeoutNow& timeout) {
        out.type = RAFT_TIMEOUT_NOW;
        out.timeout_now = {version, term, timeout.last.index, timeout.last.term.value()};
      },
  };
  std::visit(fill, message.body);
  return out;
}

RaftMessage from_message(const raft_message& message, const RaftState& state) {
  const auto wrap = [](const auto& theirs, auto body) {
    return RaftMessage{Term(theirs.term), std::move(body), theirs.version};
  };
  switch (message.type) {
    case RAFT_REQUEST_VOTE: {
      const auto& vote = message.request_vote;
      return wrap(vote,
                  VoteRequest{{Term(vote.last_log_term), vote.last_log_index}, vote.pre_vote, vote.disrupt_leader});
    }
    case RAFT_REQUEST_VOTE_RESULT: {
      const auto& reply = message.request_vote_result;
      return wrap(reply, VoteReply{reply.vote_granted, reply.pre_vote});
    }
    case RAFT_APPEND_ENTRIES:
      return wrap(message.append_entries, from_append(message.append_entries, state));
    case RAFT_APPEND_ENTRIES_RESULT: {
      const auto& reply = message.append_entries_result;
      return wrap(reply, AppendReply{reply.rejected, reply.last_log_index, reply.features});
    }
    case RAFT_INSTALL_SNAPSHOT:
      return wrap(message.install_snapshot, RaftSnapshot{});
    case RAFT_TIMEOUT_NOW:
      break;
  }
  const auto& timeout = message.timeout_now;
  return wrap(timeout, TimeoutNow{{Term(timeout.last_log_term), timeout.last_log_index}});
}

bool same_servers(const raft_configuration& theirs, const Configuration& ours) {
  return std::ranges::equal(
      std::span(theirs.servers, theirs.n), ours.servers,
      [](const raft_server& a, const Server& b) { return a.id == b.id.value() && a.role == role_of(b); });
}

bool well_formed(const RaftMessage& message) {
  if (const auto* append = std::get_if<AppendRequest>(&message.body)) {
    return std::ranges::all_of(append->entries, [&](const LogEntry& entry) {
      return entry.term && entry.term <= message.term && (!entry.configuration() || is_sound(*entry.configuration()));
    });
  }
  const auto* snapshot = std::get_if<RaftSnapshot>(&message.body);
  return !snapshot || (snapshot->mark.position.term && is_sound(snapshot->mark.configuration));
}

}  // namespace warren::cluster::libraft
