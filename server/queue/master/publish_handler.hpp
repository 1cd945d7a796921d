// A master's handling of publishes: which are new, which fit the queue's limits, and when each is answered (rule 8).
#pragma once

#include <map>
#include <span>
#include <vector>

#include "server/queue/master/consumers.hpp"
#include "server/queue/master/link_session.hpp"
#include "server/queue/messages/queue_messages.hpp"

namespace warren::server {

using LinkSessions = std::map<cluster::OriginId, LinkSession>;

// Refers to a session that may have ended or been replaced by the time it is needed.
struct LinkSessionRef {
  cluster::OriginId origin;
  SessionId id;

  static LinkSessionRef of(const LinkSession& session) { return {session.origin(), session.id()}; }
  LinkSession* in(LinkSessions& sessions) const {
    const auto found = sessions.find(origin);
    return found != sessions.end() && found->second.id() == id ? &found->second : nullptr;
  }
};

class PublishHandler {
 public:
  using HighestSequences = std::map<cluster::OriginId, cluster::Sequence>;

  // `highest` has each origin's highest sequence among the messages that the replica holds.
  PublishHandler(const QueuePtr& queue, cluster::Master& master, QueueMessages& messages, const Consumers& consumers,
                 HighestSequences highest);

  // Arranges to confirm what the origin published in earlier sessions once it commits, whether or not it is sent again.
  void on_opened(const LinkSession& session);

  void take(LinkSession& session, Requests& requests, FeatureLevel level);
  void answer_committed(LinkSessions& sessions);
  bool idle() const { return pending_answers_.empty(); }

 private:
  struct PendingAnswer {
    cluster::MessageId after;
    LinkSessionRef session;
    std::variant<event::Published, event::Rewind> answer;
    MessageTotals totals;
  };

  void prepare_restored(Requests& requests);
  void accept_or_refuse(LinkSession& session, Requests& requests, FeatureLevel level);
  std::uint64_t consumer_capacity(const cluster::Messages& messages, MessageTotals totals) const;
  void account_for_refusal(const cluster::Message& message, Sender sender);
  bool fits(MessageTotals totals, std::uint64_t capacity, const cluster::Message& message, Sender sender) const;
  void accept(const LinkSession& session, cluster::Messages messages, cluster::Sequence through,
              std::span<const event::Published> earlier_answers = {});
  void refuse(LinkSession& session, const cluster::Message& message);

  const QueuePtr& queue_;
  cluster::Master& master_;
  QueueMessages& messages_;
  const Consumers& consumers_;
  HighestSequences highest_;
  std::vector<PendingAnswer> pending_answers_;
};

}  // namespace warren::server
