// Forwards messages from a queue to an exchange: dead letters, and delayed messages that have fallen due. A message is
// removed from this queue only once every target has committed it. Until then it stays in the replica, but does not
// count towards the queue's length.
#pragma once

#include <list>
#include <map>

#include "cluster/storage/replica.hpp"
#include "server/catalog/queue.hpp"
#include "server/queue/loop_context.hpp"
#include "server/queue/messages/account_keeper.hpp"
#include "server/queue/messages/backup_source.hpp"

namespace warren::server {

class Forwarder final : QueueClient {
 public:
  struct Due {
    bool operator==(const Due&) const = default;
  };
  using Cause = std::variant<DeathReason, Due>;

  // `queue` refers to the owner's pointer, which is replaced as the catalog changes. `on_progress` is called when
  // targets have answered or a read has finished.
  Forwarder(LoopContext& context, Gateway& gateway, const QueuePtr& queue, cluster::Replica& replica,
            AccountKeeper& account, BackupSource& backups, Task on_progress);
  ~Forwarder() override;

  // Takes a committed message that is neither ready nor delivered. It is sent by the next call of send().
  void add(MessageRef message, Cause cause);
  void send();

  // Dead-letters a publish that the queue refused (reject-publish-dlx). No replica holds it, so it can wait only in
  // memory. It is dropped if 16 MiB are waiting already, which is safe because its publisher was told of the refusal.
  void send_refused(const Bytes& payload);

  bool idle() const { return waiting_.empty() && outgoing_.empty(); }
  bool has_waiting() const { return !waiting_.empty(); }
  bool in_flight() const { return !copies_.empty() || reading_; }
  cluster::MessageId highest_added() const { return highest_added_; }

  // The stored messages and refused publishes that have not left yet, and the size of the stored ones.
  std::uint64_t messages() const { return stored_messages_ + unstored_.size(); }
  std::uint64_t body_bytes() const { return body_bytes_; }

 private:
  struct Run {
    cluster::IdRange ids;
    Cause cause;
  };
  struct Outgoing {
    cluster::Message source;
    Cause cause;
    Publication publication;
    std::size_t targets_left = 0;
    std::size_t bytes = 0;  // What it counts for in `outgoing_bytes_`.
    bool taken = false;     // Whether any target has committed it.
  };
  struct Copy {
    std::list<Outgoing>::iterator message;
    QueueId target;
  };
  struct Unstored {
    std::size_t bytes = 0;
    std::size_t targets_left = 0;
    bool taken = false;
  };

  bool waits_for_catalog();
  cluster::IdRanges next_to_read() const;
  void on_read(cluster::Messages messages);
  std::vector<QueueId> route_dead_letter(const Bytes& payload, DeathReason reason, Publication& publication) const;
  std::vector<QueueId> route_delayed(const cluster::Message& message, Publication& publication) const;
  void forward(const cluster::Message& message);
  void publish(const Copy& copy, Publication publication);
  void publish_again(const Copy& copy);
  void on_published(std::span<const std::uint64_t> tokens, PublishOutcome outcome) override;
  void end_copy(const Copy& copy);
  void end_unstored_copy(std::uint64_t token, PublishOutcome outcome);
  void finish(MessageRef source, QueueExit exit);
  void remove_finished();

  LoopContext& context_;
  Gateway& gateway_;
  const QueuePtr& queue_;
  cluster::Replica& replica_;
  AccountKeeper& account_;
  BackupSource& backups_;
  Task on_progress_;
  ClientId client_;

  std::list<Run> waiting_;                                     // In the order in which they came.
  std::map<cluster::MessageId, cluster::Message> read_ahead_;  // Waiting ones that were read before their turn.
  std::size_t read_ahead_bytes_ = 0;
  std::list<Outgoing> outgoing_;
  std::map<std::uint64_t, Copy> copies_;  // By token.
  std::vector<Copy> refused_;
  // Those from send_refused(). The copies of each have consecutive tokens, and the last of them is its key.
  std::map<std::uint64_t, Unstored> unstored_;
  std::size_t unstored_bytes_ = 0;
  cluster::IdRanges finished_;  // They all leave by `finished_exit_`.
  std::uint64_t finished_messages_ = 0;
  std::uint64_t finished_bytes_ = 0;
  std::uint64_t last_token_ = 0;
  std::uint64_t outgoing_bytes_ = 0;
  std::uint64_t stored_messages_ = 0;
  std::uint64_t body_bytes_ = 0;
  cluster::MessageId highest_added_;
  QueueExit finished_exit_;
  bool reading_ = false;
  Timer retry_;
  Timer catalog_retry_;
  Lifetime lifetime_;
};

}  // namespace warren::server
