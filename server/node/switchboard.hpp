// One event loop's Courier. Parcels for this node's loops travel by reference, one hand-over for each loop and batch.
// Those for other nodes are encoded onto the data links.
#pragma once

#include <vector>

#include "base/executor.hpp"
#include "cluster/peers/data_links.hpp"
#include "server/queue/parcel.hpp"

namespace warren::server {

class Addressee {
 public:
  virtual ~Addressee() = default;
  virtual void on_parcel(Parcel parcel) = 0;
  virtual void on_link_reset(NodeId peer) = 0;
};

class Switchboard final : public Courier, public cluster::DataLinkHandler {
 public:
  struct Extension {
    Executor* executor;
    Addressee* addressee;
  };

  // `loops` must be complete before anything is sent.
  Switchboard(Executor& executor, LoopAddress self, cluster::DataLinks& links, const std::vector<Extension>& loops);

  void send(LoopAddress to, QueueId queue, Parcel::Body body) override;
  bool congested(NodeId to) const override { return links_.congested(to); }
  void reject(NodeId from, std::string_view what, std::string_view cause) override { links_.reject(from, what, cause); }

  void on_frame(NodeId from, Bytes frame) override;
  void on_outbound_opened(NodeId peer) override;
  void on_inbound_opened(NodeId peer) override;

 private:
  void pass_on(std::size_t loop, Parcel parcel);
  void flush();

  LoopAddress self_;
  cluster::DataLinks& links_;
  const std::vector<Extension>& loops_;
  std::vector<std::vector<Parcel>> waiting_;  // By loop.
  Deferred flush_;
};

}  // namespace warren::server
