// The replicas of one event loop, and what they share: the line to the journal and a part of the cache.
#pragma once

#include <atomic>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <map>
#include <memory>

#include "cluster/storage/background/set_aside.hpp"
#include "cluster/storage/replicas/cache_budget.hpp"
#include "cluster/storage/replicas/stored_replica.hpp"

namespace warren::cluster {

class LoopStore final : public ReplicaStore {
 public:
  // The parts of the store that all loops share.
  struct Shared {
    Journal& journal;
    BackgroundStore& background_store;
    SetAsideWriter& set_aside;
    DiskHealth& health;
    CacheBudget& budget;
    ReplicaId store_id;
    ReplicaId boot_id;
    std::uint64_t addition_bytes = 0;
    Duration stuck_after;
    Task ask_all_for_memory;
    std::function<IdListFormat()> id_list_format;
  };

  LoopStore(Executor& executor, std::size_t number, Shared shared, std::uint64_t seed);

  // Call adopt() and renew_all_ids() only after recovery and before Store::start().
  void adopt(QueueId queue, RecoveredReplica contents);
  void renew_all_ids(ReplicaId store_id);

  std::unique_ptr<Replica> open(QueueId queue, Durability durability) override;
  void set_aside(QueueId queue, IdSet ids, std::string caption, std::function<void(SetAsideReport)> done) override;
  void destroy(QueueId queue) override;
  IdListFormat id_list_format() const override { return shared_.id_list_format(); }

  // Any thread may call these three.
  void ask_for_memory();
  void report_lost(QueueId queue, IdSet lost);
  void flush(Task then);

  // The methods from here on are for StoredReplica.
  Executor& executor() const { return executor_; }
  JournalFeed& feed() { return feed_; }
  BackgroundStore& background_store() const { return shared_.background_store; }
  CacheShare& share() { return share_; }
  ReplicaId store_id() const { return shared_.store_id; }
  ReplicaId new_id() { return random_.id<ReplicaId>(); }
  std::uint64_t addition_bytes() const { return shared_.addition_bytes; }
  CacheAge cache_age() const { return cache_age_; }
  void on_cached(QueueId queue, StoredReplica& replica, std::uint64_t bytes_before);
  void notify_when_written(QueueId queue, BatchNumber batch_number) { waiting_.emplace_back(batch_number, queue); }
  void recount_later(QueueId queue);

  // Freeing millions of messages would hold up the loop. Their memory no longer counts meanwhile.
  static constexpr std::size_t most_freed_at_once = 32'768;
  void free_in_slices(MessageCache cache);

  // Turns a callback into one that runs it later, on this loop.
  template <class Value>
  std::function<void(Value)> from_any_thread(std::function<void(Value)> callback) {
    return [&executor = executor_, callback = std::move(callback)](Value value) {
      executor.post([callback, value = std::move(value)]() mutable { callback(std::move(value)); });
    };
  }

 private:
  StoredReplica* find(QueueId queue);
  void on_written(QueueId overtaken);
  void tend_cache();
  void spill();
  void free_slice();

  Executor& executor_;
  Shared shared_;
  Random random_;
  CacheShare share_;
  JournalFeed feed_;
  std::map<QueueId, StoredReplica> replicas_;
  boost::unordered_flat_map<QueueId, StoredReplica*> caching_;  // Those with messages in the cache, and some that had.
  std::deque<std::pair<BatchNumber, QueueId>> waiting_;
  std::vector<QueueId> miscounted_;
  BatchNumber last_deletion_;
  CacheAge cache_age_;
  CacheAge detached_at_;
  std::uint64_t bytes_this_age_ = 0;
  bool spill_awaits_journal_ = false;
  std::atomic<bool> asked_for_memory_ = false;
  Deferred tend_cache_soon_;
  Timer recount_timer_;
  std::deque<MessageCache> unfreed_;
  Timer free_timer_;
  Lifetime lifetime_;
};

}  // namespace warren::cluster
