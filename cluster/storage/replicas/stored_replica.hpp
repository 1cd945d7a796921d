// A replica as its loop keeps it, whether or not it is open.
#pragma once

#include <map>
#include <vector>

#include "cluster/storage/recovery.hpp"
#include "cluster/storage/replica.hpp"
#include "cluster/storage/replicas/message_cache.hpp"

namespace warren::cluster {

class LoopStore;

class StoredReplica final : public Replica {
 public:
  StoredReplica(LoopStore& loop, QueueId queue, Durability durability, RecoveredReplica contents);
  ~StoredReplica() override;

  void observe(ReplicaObserver* observer) override { observer_ = observer; }
  ReplicaId id() const override { return id_; }
  Durability durability() const override { return durability_; }
  std::optional<IdSet> lost_since(ReplicaId earlier) const override;
  MessageId highest() const override { return highest_; }
  void skip_to(MessageId id) override;
  WriteMark change_id() override;
  WriteMark advance_id() override;
  WriteMark renew_id() override;
  WriteMark append(std::span<const Message> messages) override;
  void remove(const IdList& ids, std::optional<std::uint64_t> body_bytes) override;
  WriteMark barrier() override;
  WriteMark synced() const override;
  void keep_as_log(std::uint64_t cache_bytes) override { log_cache_bytes_ = cache_bytes; }
  const Message* cached(MessageId id) const override { return cache_.find(id); }
  void read(const IdRanges& ids, std::size_t most_bytes, std::function<void(Messages)> done) override;
  void verify(Task done) override;
  const IdSet& held() const override { return held_; }
  std::map<std::uint8_t, IdSet> held_by_priority() const override;
  std::uint64_t body_bytes() const override { return totals_.body_bytes; }
  bool body_bytes_exact() const override { return totals_.messages == held_.size(); }
  void highest_sequences(std::function<void(std::map<OriginId, Sequence>)> done) override;
  ReplicaUsage usage() const override;

  bool has_used_the_disk() const { return used_the_disk_; }
  const MessageCache& cache() const { return cache_; }
  MessageCache take_cache();  // Only for a replica that is about to be destroyed.
  void detach_older_than(CacheAge age) { cache_.detach_older_than(age); }

  // The disk knows the replica by this id already.
  void take_id(ReplicaId id) {
    id_ = id;
    losses_.clear();
  }

  // The disk may still hold an earlier replica of this queue, until the next barrier.
  void suspect_leftovers() { removals_unsynced_ = true; }

  // Frees up to `bytes` of the cache now, and has the rest written so that it can be freed later. Returns the sum.
  std::uint64_t shed(std::uint64_t bytes);

  void on_written();
  void on_lost(IdSet lost);
  void recount();

 private:
  struct Wait {
    WriteMark mark;
    BatchNumber batch_number;
  };

  WriteMark journal_id(ReplicaId id);
  void rewrite_from_cache(IdSet& lost);
  MessageCache::Outlet outlet();
  Totals remove_held(const auto& ids, std::uint64_t count);
  bool leaves_little_cached(std::uint64_t count) const;
  MessageCache::Erased replace_cache();
  BatchNumber submit(Change change);
  WriteMark next_mark(BatchNumber awaited = {});
  IdRanges held_among(const IdRanges& ids, MessageId end, std::uint64_t most) const;
  void request(StatsRequest::Need need, std::function<void(MessageStats)> done);
  void correct_totals();

  LoopStore& loop_;
  QueueId queue_;
  Durability durability_;
  ReplicaId id_;
  IdSet held_;
  MessageId highest_;
  std::vector<Loss> losses_;  // Oldest first. These are all that it has lost since the first of them.
  std::map<std::uint8_t, IdSet> priorities_;
  MessageCache cache_;
  std::optional<std::uint64_t> log_cache_bytes_;  // Set if it is kept as a log.
  ReplicaObserver* observer_ = nullptr;

  Totals totals_;  // These still include the uncached messages that were removed since the last recount.
  std::uint64_t exact_resets_ = 0;
  bool recounting_ = false;

  WriteMark mark_;
  std::vector<Wait> waits_;
  BatchNumber last_batch_;
  bool used_the_disk_ = false;
  bool removals_unsynced_ = false;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
