// The kind of a classic or a quorum queue: each message goes to one consumer, and leaves when that has settled it.
#pragma once

#include <memory>

#include "server/queue/forwarding/mover.hpp"
#include "server/queue/master/publish_handler.hpp"
#include "server/queue/master/queue_kind.hpp"

namespace warren::server {

class WorkQueue final : public QueueKind {
 public:
  WorkQueue(KindParts parts, TakeoverState& takeover);

  void set_held(cluster::OriginId holder, const std::vector<MessageRef>& held, const Settles& settles) override {
    messages_.set_held(holder, held, settles);
  }
  void take(LinkSession& session, Requests& requests) override;
  void on_new_consumer(const ConsumerOptions& /*options*/, event::Answered& /*answer*/) override {}
  Result<> keep_client_state(cluster::OriginId origin, const ClientStateRecord& record) override;

  void on_committed(MessageTotals confirmed) override { messages_.on_committed(confirmed); }
  void deliver(WallTime now) override;
  void enforce_limits(WallTime now) override;
  void advance_move(bool paused) override;
  bool has_deliverable() const override { return messages_.has_committed(); }

  bool takes_commands() const override { return !messages_.is_shedding(); }
  Answer carry_out(const QueueCommand& command, cluster::OriginId origin, WallTime now,
                   event::Answered& answer) override;
  void browse(const BrowseRequest& request, std::function<void(BrowsedPage)> done) override;
  void back_up(const BackupRequest& request, std::function<void(Result<BackupPage>)> done) override;

  std::uint64_t count_ready() const override { return messages_.ready_and_uncommitted().messages; }
  std::uint64_t count_held() override { return messages_.count_held(); }
  bool holds_undelivered() const override { return messages_.holds_undelivered() || is_moving_a_chunk(); }
  bool is_kept_in_use() const override { return parts_.queue->move || is_moving_a_chunk() || messages_.is_on_hold(); }
  bool owes_dead_letters() const override { return messages_.owes_dead_letters(); }

  bool has_unfinished_work() override { return messages_.forwarder().in_flight() || is_moving_a_chunk(); }
  cluster::MessageId maybe_delivered_through(bool waited) override;
  bool is_untouched() const override;
  void describe(QueueReport& report) override;

 private:
  void send_to(Consumers::Consumer& consumer, std::span<Delivery> deliveries);
  bool fetch(cluster::OriginId origin, WallTime now, event::Answered& answer);
  bool is_client_state_safe();
  bool is_moving_a_chunk() const { return mover_ && !mover_->between_chunks(); }

  KindParts parts_;
  QueueMessages messages_;
  PublishHandler publishes_;
  Timer demand_timer_;
  std::unique_ptr<Mover> mover_;
};

}  // namespace warren::server
