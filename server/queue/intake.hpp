// A master's handling of publishes: which are new, which fit, and when each is answered (rule 8).
#pragma once

#include <map>
#include <vector>

#include "server/queue/consumers.hpp"
#include "server/queue/contents.hpp"
#include "server/queue/session.hpp"

namespace warren::server {

using Sessions = std::map<cluster::OriginId, Session>;

// Names a session that may have been replaced by the time it is needed.
struct SessionRef {
  cluster::OriginId origin;
  SessionId id;

  static SessionRef of(const Session& session) { return {session.origin(), session.id()}; }
  Session* in(Sessions& sessions) const {
    const auto found = sessions.find(origin);
    return found != sessions.end() && found->second.id() == id ? &found->second : nullptr;
  }
};

class Intake {
 public:
  using HighestSequences = std::map<cluster::OriginId, cluster::Sequence>;

  // `highest` comes from the messages that the replica holds.
  Intake(const QueuePtr& queue, const cluster::Master& master, Contents& contents, const Consumers& consumers,
         HighestSequences highest);

  // What an earlier session appended is confirmed when it commits, whether or not it is sent again.
  void on_opened(const Session& session);

  void take(Session& session, Requests& requests);
  void answer_committed(Sessions& sessions);
  bool idle() const { return owed_.empty(); }

 private:
  struct Owed {
    cluster::MessageId after;
    SessionRef session;
    std::variant<event::Published, event::Rewind> answer;
    Load load;
  };

  void sift(Session& session, Requests& requests);
  std::uint64_t appetite_for(const cluster::Messages& messages, Load load) const;
  bool fits(Load load, std::uint64_t appetite, const cluster::Message& message) const;
  void accept(const Session& session, cluster::Messages messages, cluster::Sequence through);
  void refuse(Session& session, const cluster::Message& message);

  const QueuePtr& queue_;
  const cluster::Master& master_;
  Contents& contents_;
  const Consumers& consumers_;
  HighestSequences highest_;
  std::vector<Owed> owed_;
};

}  // namespace warren::server
