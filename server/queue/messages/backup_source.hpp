// What a backup reads at one queue's master: every committed message that the replica holds, whatever its state.
//
// A backup reads one queue after another, so a dead letter could pass from a queue that is still to be read into one
// that has been. To prevent that, a backup first has every queue *watched*, then takes a *mark* at each, which is its
// latest id, and then reads up to the marks. A watched queue keeps a copy of each unread message that goes on to
// another queue. So whichever queue had a message when the last watch began, it is read from there.
//
// Watches are in memory only, and within a budget. One that is lost, as in a failover, is reported as such. The backup
// then takes all three steps again, for the messages after its marks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

#include "cluster/storage/replica.hpp"
#include "server/queue/gateway.hpp"
#include "server/queue/loop_context.hpp"

namespace warren::server {

class BackupSource {
 public:
  BackupSource(LoopContext& context, cluster::Replica& replica, Epoch epoch);

  struct Answer {
    cluster::Messages messages;
    BackupProgress progress;  // Without the ages.
  };

  // `done` may be called from inside the call.
  using OnAnswer = std::function<void(Result<Answer>)>;
  void answer(const BackupRequest& request, cluster::MessageId committed, OnAnswer done);

  // Call it before removing a message that another queue has taken.
  void on_forwarded(const cluster::Message& message) {
    never_forwarded_ = false;
    if (is_watched()) keep(message);
  }

  bool is_watched() const { return !watches_.empty(); }

 private:
  struct Watch {
    explicit Watch(LoopContext& loop) : context(loop), lease(loop.executor) {}
    ~Watch() { drop_through(cluster::highest_id); }

    // False if the loop's budget has no room for it.
    bool keep(const cluster::Message& message);
    void drop_through(cluster::MessageId id);

    LoopContext& context;
    cluster::MessageId after;
    cluster::MessageId mark = cluster::highest_id;
    std::map<cluster::MessageId, cluster::Message> forwarded;
    Timer lease;
  };

  Watch* renew(const BackupRequest& request);
  void keep(const cluster::Message& message);
  void read(const BackupRequest& request, OnAnswer done);
  bool skipped_any(const cluster::IdRanges& asked, const cluster::Messages& stored) const;
  Answer make_page(const BackupRequest& request, cluster::Messages stored, cluster::MessageId through);
  BackupProgress conclude(std::uint64_t backup, cluster::MessageId after, cluster::MessageId mark);

  LoopContext& context_;
  cluster::Replica& replica_;
  std::map<std::uint64_t, Watch> watches_;  // By backup.
  bool never_forwarded_;                    // Known only of a queue that has had no other master.
  Lifetime lifetime_;
};

}  // namespace warren::server
